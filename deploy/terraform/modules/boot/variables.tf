variable "name" { type = string }
variable "region" { type = string }
variable "package" { type = object({ key = string, sha256 = string }) }
variable "host_cache" { type = object({ key = string, sha256 = string }) }
variable "schedulers" { type = list(string) }
variable "buckets" { type = object({ staging = string, published = string, templates = string, boot = string }) }
variable "endpoints" { type = object({ api = string, tools = string, previews = string }) }
variable "control_address" { type = string }
variable "databases" { type = map(object({ address = string, secret_arn = string })) }
variable "vault" { type = object({ address = string, ca_pem = string, lease_paths = list(string) }) }
variable "host_groups" { type = map(object({ tenancy = string, overcommit = number })) }
variable "host_role_id" { type = string }

variable "nats" {
  description = "Each server's address, by its name."
  type        = map(string)
}

variable "settings" {
  type = any

  validation {
    condition     = length(setsubtract(keys(var.settings), ["api", "scheduler", "gate", "ledger", "ledger-setup", "tools", "nats", "hostagent", "egress"])) == 0
    error_message = "The keys of settings are commands of `glovebox serve`: api, scheduler, gate, ledger, ledger-setup, tools, nats, hostagent and egress."
  }
  validation {
    condition     = !can(var.settings.hostagent.overcommit)
    error_message = "Set overcommit in host_groups, from which the scaler learns it."
  }
}
