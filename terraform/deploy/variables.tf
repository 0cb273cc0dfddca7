variable "path" {
  description = "The project: a .dsc file, or a folder holding main.dsc."
  type        = string
}

variable "parameters" {
  description = "Values for the project's `param` declarations. Lists and objects keep their types. These win over the files."
  type        = any
  default     = {}
  nullable    = false
}

variable "parameter_files" {
  description = "Parameter files; later ones win."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "dscc" {
  description = "The dscc program. It is kept in the state for `destroy`, so prefer a name on PATH to an absolute path."
  type        = string
  default     = "dscc"
  nullable    = false
}
