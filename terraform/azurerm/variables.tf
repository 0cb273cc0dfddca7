variable "path" {
  description = "The project: a .dsc file, or a folder holding main.dsc."
  type        = string
}

variable "parameters" {
  description = "Values for the project's `param` declarations, known at plan time. These win over the files."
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

variable "readers" {
  description = "Principal ids that may read the packages, under names of your choice: the machines' identities, or a group that holds them."
  type        = map(string)
  nullable    = false
}

variable "dscc" {
  description = "The dscc program."
  type        = string
  default     = "dscc"
  nullable    = false
}
