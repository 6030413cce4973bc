# The replicated services, the scaler, the schedulers, the NATS servers, and the machine that prepares the databases.

module "service" {
  source   = "./modules/group"
  for_each = toset(local.grouped)

  name       = "${var.name}-${each.key}"
  template   = module.machine[each.key].template
  subnet_ids = module.network.subnet_ids[each.key == "ledger" ? "ledger" : "control"]
  min        = each.key == "scaler" ? 1 : var.replicas
  max        = each.key == "scaler" ? 1 : var.replicas
  target_group_arns = [
    for key, target in local.targets : local.target_groups[key].arn if target.service == each.key
  ]
}

resource "aws_instance" "nats" {
  for_each  = local.nats
  subnet_id = module.network.subnet_ids.control[each.value]
  tags      = { Name = "${var.name}-${each.key}" }

  launch_template {
    id      = module.machine[each.key].template.id
    version = module.machine[each.key].template.latest_version
  }

  # An upgrade would replace all three at once, and lose the stream. Use -replace on one at a time.
  lifecycle {
    ignore_changes = [launch_template, user_data]
  }
}

resource "aws_instance" "scheduler" {
  for_each  = local.schedulers
  subnet_id = module.network.subnet_ids.control[each.value]
  tags      = { Name = "${var.name}-${each.key}" }

  launch_template {
    id      = module.machine["scheduler"].template.id
    version = module.machine["scheduler"].template.latest_version
  }

  # As with NATS, use -replace on one at a time.
  lifecycle {
    ignore_changes = [launch_template, user_data]
  }
}

resource "aws_route53_zone" "private" {
  name = "${var.name}.internal"

  vpc {
    vpc_id = module.network.vpc_id
  }

  # You may associate it with more networks.
  lifecycle {
    ignore_changes = [vpc]
  }
}

resource "aws_route53_record" "nats" {
  for_each = local.nats
  zone_id  = aws_route53_zone.private.zone_id
  name     = each.key
  type     = "A"
  ttl      = 10
  records  = [aws_instance.nats[each.key].private_ip]
}

resource "aws_route53_record" "scheduler" {
  for_each = local.schedulers
  zone_id  = aws_route53_zone.private.zone_id
  name     = each.key
  type     = "A"
  ttl      = 10
  records  = [aws_instance.scheduler[each.key].private_ip]
}

# It alone can read the database owners' logins, and it powers off when it is done. Each new package replaces it, so it runs again.
resource "aws_instance" "setup" {
  subnet_id = module.network.subnet_ids.ledger[0]
  tags      = { Name = "${var.name}-setup" }

  launch_template {
    id      = module.machine["setup"].template.id
    version = module.machine["setup"].template.latest_version
  }

  lifecycle {
    ignore_changes = [user_data]
  }
}
