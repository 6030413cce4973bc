# Every machine's user data: a script from files/, its variables, and its config files. It holds no secret.
# This module needs no provider, so test/terraform can render it and boot a cell from it.

locals {
  common = {
    CELL           = var.name
    AWS_REGION     = var.region
    BOOT_BUCKET    = var.buckets.boot
    PACKAGE        = var.package.key
    PACKAGE_SHA256 = var.package.sha256
  }
  database_of = { api = "control", gate = "control", tools = "control", ledger = "ledger" }

  # The first of `files` is run. `configs` has what each command's file gets beyond configs.tf.
  machines = merge(
    { for service in ["api", "scheduler", "gate", "ledger", "tools"] : service => {
      files   = ["boot-service"]
      configs = { (service) = {} }
      env = merge(
        { SERVICE = service },
        service == "scheduler" ? {} : {
          GROUP      = "${var.name}-${service}"
          READY_PORT = split(":", local.configs[service].metrics-listen)[1]
          DATABASE   = var.databases[local.database_of[service]].address
        },
      )
    } },
    { for name in keys(var.nats) : name => {
      files   = ["boot-service"]
      configs = { nats = { name = name } }
      env     = { SERVICE = "nats" }
    } },
    { for name, group in var.host_groups : "host-${name}" => {
      files   = ["boot-host"]
      configs = { egress = {}, hostagent = { tenancy = group.tenancy, overcommit = group.overcommit } }
      env = {
        API_PEER     = local.api_peer, HOST_IDENTITY = local.host_identity, HOST_ROLE_ID = var.host_role_id
        CACHE_OBJECT = var.host_cache.key, CACHE_SHA256 = var.host_cache.sha256
      }
    } },
    {
      scaler = {
        files   = ["boot-scaler", "scaler.py", "glovebox-scaler.service"]
        configs = {}
        env     = { GROUP = "${var.name}-scaler", GLOVEBOX_URL = "https://${var.endpoints.api}", HOST_ROLE_ID = var.host_role_id }
      }
      setup = {
        files   = ["boot-setup", "role.sql"]
        configs = { ledger-setup = {} }
        env = {
          CONTROL_DATABASE = var.databases.control.address
          CONTROL_OWNER    = var.databases.control.secret_arn
          LEDGER_DATABASE  = var.databases.ledger.address
          LEDGER_OWNER     = var.databases.ledger.secret_arn
        }
      }
    },
  )

  files = { for name, machine in local.machines : name => merge(
    { for file in concat(machine.files, ["lib.sh"]) : "/opt/glovebox/${file}" => file("${path.module}/files/${file}") },
    { for command, more in machine.configs : "/etc/glovebox/${command}.yaml" => yamlencode(merge(local.configs[command], more, try(var.settings[command], {}))) },
    { "/etc/glovebox/boot.env" = join("", [for key, value in merge(local.common, machine.env) : "${key}='${value}'\n"]) },
    contains(["api", "tools"], name) && var.vault.ca_pem != null ? { "/etc/glovebox/vault.pem" = var.vault.ca_pem } : {},
  ) }
}

output "user_data" {
  value = { for name, machine in local.machines : name => join("\n", ["#cloud-config", yamlencode({
    write_files = [for path, content in local.files[name] : { path = path, content = content }]
    runcmd      = [["bash", "/opt/glovebox/${machine.files[0]}"]]
  })]) }
}
