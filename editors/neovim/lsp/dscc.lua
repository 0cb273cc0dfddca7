return {
  cmd = { "dscc", "lsp" },
  filetypes = { "dscc" },
  root_markers = { "main.dsc", ".git" },
}
