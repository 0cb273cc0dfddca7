vim.filetype.add({ extension = { dsc = "dscc" } })
