variable "name" {
  description = "The cell's name, with which its resources' names begin. It must be unique in the account."
  type        = string
  default     = "glovebox"

  validation {
    condition     = can(regex("^[a-z][a-z0-9]{1,15}$", var.name))
    error_message = "Use 2 to 16 lower-case letters and digits, beginning with a letter. A hyphen would let one cell's roles match another's names."
  }
  validation {
    condition     = !contains(["sg", "internal"], var.name)
    error_message = "AWS refuses a security group whose name begins with sg-, and a balancer whose name begins with internal-."
  }
}

variable "region" {
  description = "The region of AWS."
  type        = string
}

variable "zones" {
  description = "Three availability zones, each of which offers the hosts' instance types."
  type        = list(string)

  validation {
    condition     = length(var.zones) == 3 && length(distinct(var.zones)) == 3
    error_message = "Name three different zones, one for each NATS server."
  }
}

variable "cidr_block" {
  description = "The addresses of the cell's VPC."
  type        = string
  default     = "10.80.0.0/16"

  validation {
    condition     = can(cidrnetmask(var.cidr_block)) && endswith(var.cidr_block, "/16")
    error_message = "Give an IPv4 block of size /16."
  }
}

variable "image_id" {
  description = "An AMI of Debian 13 for amd64."
  type        = string
}

variable "package" {
  description = "The path of the amd64 .deb from `make dist`."
  type        = string

  validation {
    condition     = fileexists(var.package)
    error_message = "There is no such file. `make dist` writes dist/glovebox_VERSION_amd64.deb."
  }
}

variable "host_cache" {
  description = "The path of a .tar.gz of the cache that `glovebox prepare` filled. Hosts that built their own could not take each other's sandboxes."
  type        = string

  validation {
    condition     = fileexists(var.host_cache)
    error_message = "There is no such file. README.md says how to make it."
  }
}

variable "endpoints" {
  description = "Where clients reach the cell: each one's name, its zone in Route 53, and its certificate in ACM. That of previews must cover NAME and *.NAME."
  type = object({
    api      = object({ name = string, zone_id = string, certificate_arn = string })
    tools    = object({ name = string, zone_id = string, certificate_arn = string })
    previews = object({ name = string, zone_id = string, certificate_arn = string })
  })

  validation {
    condition     = alltrue([for e in [var.endpoints.api, var.endpoints.tools] : !endswith(".${e.name}", ".${var.endpoints.previews.name}")])
    error_message = "Previews serve what sandboxes wrote, so give them a domain that serves nothing else."
  }
}

variable "public" {
  description = "Whether the endpoints have addresses on the internet. Otherwise they are reached from networks that you route to the VPC."
  type        = bool
  default     = false
}

variable "client_cidr_blocks" {
  description = "Who may connect to the endpoints."
  type        = set(string)
}

variable "prometheus_cidr_blocks" {
  description = "Who may read the machines' metrics."
  type        = set(string)
  default     = []
}

variable "vault" {
  description = "Your Vault: its URL, the addresses behind that, the authorities of its certificate if they are not public, and --vault-lease-paths."
  type = object({
    address     = string
    cidr_blocks = set(string)
    ca_pem      = optional(string)
    lease_paths = optional(list(string), [])
  })

  validation {
    condition     = can(regex("^https://[^/:@]+(:[0-9]+)?$", var.vault.address))
    error_message = "The address must be https://HOST or https://HOST:PORT."
  }
}

variable "host_groups" {
  description = "The groups of compute hosts. Each grows and shrinks to keep `target_percent` of its capacity in use. A host that is to end gets `drain_minutes` for the sandboxes that cannot be moved."
  type = map(object({
    tenancy        = string
    instance_type  = optional(string, "m6i.metal")
    min            = optional(number, 2)
    max            = optional(number, 10)
    target_percent = optional(number, 70)
    drain_minutes  = optional(number, 60)
    overcommit     = optional(number, 24)
    disk_gib       = optional(number, 1000)
  }))
  default = {
    shared    = { tenancy = "shared" }
    dedicated = { tenancy = "dedicated", min = 1 }
  }

  validation {
    condition     = alltrue([for name, g in var.host_groups : can(regex("^[a-z0-9-]{1,24}$", name)) && contains(["shared", "dedicated"], g.tenancy)])
    error_message = "A group's name has up to 24 lower-case letters, digits and hyphens, and its tenancy is shared or dedicated."
  }
  validation {
    condition     = alltrue([for g in var.host_groups : can(regex("\\.metal", g.instance_type))])
    error_message = "Firecracker needs hardware virtualization, so choose a .metal instance type."
  }
  validation {
    condition     = alltrue([for g in var.host_groups : 1 <= g.min && g.min <= g.max && 10 <= g.target_percent && g.target_percent <= 90 && g.overcommit > 0])
    error_message = "A group without a host reports no use and would never grow, so min must be from 1 to max. target_percent must be from 10 to 90, and overcommit positive."
  }
  validation {
    condition     = alltrue([for g in var.host_groups : contains(range(91), g.drain_minutes)])
    error_message = "drain_minutes must be a whole number from 0 to 90, since Auto Scaling waits two hours at most."
  }
}

variable "replicas" {
  description = "How many machines run each of the API, the scheduler, the gate, the ledger and the tool layer."
  type        = number
  default     = 2

  validation {
    condition     = var.replicas >= 2
    error_message = "With fewer than 2, the loss of one machine stops the cell."
  }
}

variable "instance_types" {
  description = "The sizes of all but the hosts."
  type = object({
    api              = optional(string, "m6i.xlarge")
    scheduler        = optional(string, "m6i.large")
    gate             = optional(string, "m6i.large")
    ledger           = optional(string, "m6i.large")
    tools            = optional(string, "m6i.large")
    nats             = optional(string, "m6i.large")
    scaler           = optional(string, "t3.small")
    setup            = optional(string, "t3.small")
    control_database = optional(string, "db.m6i.xlarge")
    ledger_database  = optional(string, "db.m6i.large")
  })
  default = {}
}

variable "settings" {
  description = "More keys for the config files, by command, such as { gate = { approval-timeout = \"1h\" } }. They go into user data, so put no secret here."
  type        = any
  default     = {}
}

variable "key_name" {
  description = "A key pair for SSH as `admin`. No rule admits SSH until you add one."
  type        = string
  default     = null
}
