locals {
  targets = {
    api      = { balancer = "api", service = "api", port = 7580 }
    previews = { balancer = "previews", service = "api", port = 7600 }
    tools    = { balancer = "tools", service = "tools", port = 7590 }
    peer     = { balancer = "control", service = "api", port = 7583 }
    gate     = { balancer = "control", service = "gate", port = 7584 }
    ledger   = { balancer = "control", service = "ledger", port = 7585 }
  }
  metrics_ports = { api = [9580], scheduler = [9581], host = [9582, 9583], gate = [9584], ledger = [9585], nats = [9586], tools = [9590] }

  listeners     = { for key, t in local.targets : key => merge(t, { health_port = local.metrics_ports[t.service][0] }) }
  target_groups = merge(module.control_balancer.target_groups, [for b in module.endpoint : b.target_groups]...)

  records = merge(
    { for key, e in var.endpoints : key => { endpoint = key, name = e.name } },
    { wildcard = { endpoint = "previews", name = "*.${var.endpoints.previews.name}" } },
  )
}

module "endpoint" {
  source   = "./modules/balancer"
  for_each = toset(["api", "tools", "previews"])

  cell              = var.name
  name              = each.key
  internal          = !var.public
  vpc_id            = module.network.vpc_id
  subnet_ids        = module.network.subnet_ids[var.public ? "public" : "control"]
  security_group_id = module.firewall.ids["${each.key}-balancer"]
  targets           = { (each.key) = local.listeners[each.key] }
  tls               = { certificate_arn = var.endpoints[each.key].certificate_arn }
}

# It passes TCP on, so mutual TLS holds from end to end.
module "control_balancer" {
  source = "./modules/balancer"

  cell              = var.name
  name              = "control"
  internal          = true
  vpc_id            = module.network.vpc_id
  subnet_ids        = module.network.subnet_ids.control
  security_group_id = module.firewall.ids["control-balancer"]
  targets           = { for key, t in local.listeners : key => t if t.balancer == "control" }
}

resource "aws_route53_record" "endpoint" {
  for_each = local.records
  zone_id  = var.endpoints[each.value.endpoint].zone_id
  name     = each.value.name
  type     = "A"

  alias {
    name                   = module.endpoint[each.value.endpoint].lb.dns_name
    zone_id                = module.endpoint[each.value.endpoint].lb.zone_id
    evaluate_target_health = false
  }
}
