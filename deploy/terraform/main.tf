data "aws_caller_identity" "this" {}
data "aws_partition" "this" {}

locals {
  tags    = { "glovebox:cell" = var.name }
  account = data.aws_caller_identity.this.account_id
  arn     = "arn:${data.aws_partition.this.partition}"

  services = ["api", "scheduler", "gate", "ledger", "tools"]
  # Each kind of machine has a role and a security group of its own.
  kinds = concat(local.services, ["nats", "scaler", "setup", "host"])
  nats  = { for i in range(3) : "nats-${i + 1}" => i }
  # A balancer would spread requests over the schedulers, and queues are fair only within one. So each has a name, as NATS has.
  schedulers = { for i in range(var.replicas) : "scheduler-${i + 1}" => i % 3 }
  grouped    = [for kind in concat(local.services, ["scaler"]) : kind if kind != "scheduler"]

  # All that a machine is launched with, but for its user data.
  machines = merge(
    { for kind in concat(local.services, ["scaler", "setup"]) : kind => { kind = kind, type = var.instance_types[kind], disk_gib = 30 } },
    { for name in keys(local.nats) : name => { kind = "nats", type = var.instance_types.nats, disk_gib = 200 } },
    { for name, g in var.host_groups : "host-${name}" => { kind = "host", type = g.instance_type, disk_gib = g.disk_gib } },
  )
}

module "network" {
  source     = "./modules/network"
  name       = var.name
  region     = var.region
  zones      = var.zones
  cidr_block = var.cidr_block
}

module "boot" {
  source          = "./modules/boot"
  name            = var.name
  region          = var.region
  package         = { key = aws_s3_object.package.key, sha256 = local.package_sha256 }
  host_cache      = { key = aws_s3_object.host_cache.key, sha256 = local.host_cache_sha256 }
  buckets         = { for purpose, bucket in module.bucket : purpose => bucket.name }
  endpoints       = { for key, endpoint in var.endpoints : key => endpoint.name }
  control_address = module.control_balancer.lb.dns_name
  nats            = { for name in keys(local.nats) : name => "${name}.${aws_route53_zone.private.name}" }
  schedulers      = [for name in keys(local.schedulers) : "${name}.${aws_route53_zone.private.name}"]
  databases       = { for key, database in module.database : key => database.login }
  vault           = var.vault
  host_groups     = var.host_groups
  host_role_id    = module.role["host"].id
  settings        = var.settings
}

module "machine" {
  source   = "./modules/machine"
  for_each = local.machines

  name              = "${var.name}-${each.key}"
  image_id          = var.image_id
  instance_type     = each.value.type
  disk_gib          = each.value.disk_gib
  key_name          = var.key_name
  profile           = module.role[each.value.kind].profile
  security_group_id = module.firewall.ids[each.value.kind]
  user_data         = module.boot.user_data[each.key]
  tags              = merge(local.tags, { "glovebox:kind" = each.value.kind })
}
