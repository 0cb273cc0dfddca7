-- What a user does in Neovim, set up as docs/editors.md says. The Rust test checks the saved file.
local function await(what, condition)
  assert(vim.wait(60000, condition, 10), "timed out waiting for " .. what)
end

local function syntax_at(line, column)
  return vim.fn.synIDattr(vim.fn.synID(line, column, 1), "name")
end

local function steps()
  vim.lsp.enable("dscc")
  vim.cmd.edit("main.dsc")
  assert(vim.bo.filetype == "dscc")
  assert(syntax_at(1, 1) == "dsccKeyword" and syntax_at(5, 3) == "dsccType", syntax_at(5, 3))
  assert(syntax_at(10, 5):match("^sh"), syntax_at(10, 5))

  await("a diagnostic", function()
    return #vim.diagnostic.get(0) > 0
  end)
  local found = vim.diagnostic.get(0)[1]
  local marked = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
  assert(marked == "onwer", marked)

  vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
  local client = vim.lsp.get_clients({ name = "dscc" })[1]
  local here = vim.lsp.util.make_position_params(0, client.offset_encoding)
  local offers = client:request_sync("textDocument/completion", here, 60000).result
  assert(vim.iter(offers):any(function(offer)
    return offer.label == "owner"
  end))

  vim.lsp.buf.code_action({ apply = true })
  await("the fix", function()
    return #vim.diagnostic.get(0) == 0
  end)
  vim.lsp.buf.format({ timeout_ms = 60000 })
  vim.cmd.write()
end

local succeeded, problem = xpcall(steps, debug.traceback)
if not succeeded then
  io.stderr:write(problem, "\n")
  vim.cmd.cquit()
end
vim.cmd.quitall()
