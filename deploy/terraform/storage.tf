module "database" {
  source   = "./modules/database"
  for_each = toset(["control", "ledger"])

  name              = "${var.name}-${each.key}"
  owner             = "${each.key}_owner"
  instance_class    = var.instance_types["${each.key}_database"]
  subnet_ids        = module.network.subnet_ids.data
  security_group_id = module.firewall.ids["${each.key}-database"]
}

# `boot` holds the package, and the hosts' cache and tokens.
module "bucket" {
  source   = "./modules/bucket"
  for_each = toset(["staging", "published", "templates", "boot"])

  name = "${var.name}-${local.account}-${var.region}-${each.key}"
}

locals {
  package_sha256    = filesha256(var.package)
  host_cache_sha256 = filesha256(var.host_cache)
}

resource "aws_s3_object" "package" {
  bucket = module.bucket["boot"].name
  key    = "packages/${local.package_sha256}.deb"
  source = var.package

  # The key names the content, wherever the file lies.
  lifecycle {
    create_before_destroy = true
    ignore_changes        = [source]
  }
}

resource "aws_s3_object" "host_cache" {
  bucket = module.bucket["boot"].name
  key    = "packages/${local.host_cache_sha256}.tar.gz"
  source = var.host_cache

  lifecycle {
    create_before_destroy = true
    ignore_changes        = [source]
  }
}

locals {
  # These have a role in a database. The setup machine makes their passwords.
  database_users = ["api", "gate", "tools", "ledger"]
  # ./store-credentials fills these.
  credential_holders = concat(local.services, ["nats", "scaler"])
}

# Only the names are made here, so no value is in a plan or in the state.
resource "aws_secretsmanager_secret" "this" {
  for_each = toset(concat(
    [for kind in local.credential_holders : "credentials/${kind}"],
    [for kind in local.database_users : "database/${kind}"],
  ))
  name = "${var.name}/${each.key}"
}
