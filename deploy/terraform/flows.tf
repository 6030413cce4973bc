# Every connection that the security groups allow. All are TCP.

locals {
  # The tool layer and the scaler are clients of the public API, and the API forwards the console's calls about packs.
  endpoint_callers = { api = ["tools", "scaler"], tools = ["api"] }

  flows = flatten([
    [for t in local.listeners : [for port in [t.port, t.health_port] : { from = "${t.balancer}-balancer", to = t.service, port = port }]],
    [for key in ["gate", "ledger"] : { from = "api", to = "control-balancer", port = local.targets[key].port }],
    { from = "api", to = "scheduler", port = 7581 },
    { from = "host", to = "control-balancer", port = local.targets.peer.port },
    { from = "api", to = "host", port = 7582 },
    [for from in ["api", "scheduler", "gate", "ledger", "host"] : { from = from, to = "nats", port = 4222 }],
    { from = "nats", to = "nats", port = 6222 },
    [for from in ["api", "gate", "tools", "setup"] : { from = from, to = "control-database", port = 5432 }],
    [for from in ["ledger", "setup"] : { from = from, to = "ledger-database", port = 5432 }],
    [for to, callers in local.endpoint_callers : [for from in callers : { from = from, to = "${to}-balancer", port = 443 } if !var.public]],
  ])

  inbound = flatten([
    [for to in ["api", "tools", "previews"] : [
      for cidr in var.client_cidr_blocks : { from = cidr, cidr = cidr, to = "${to}-balancer", port = 443 }
    ]],
    # A call to a public address comes back in from the control side's NAT gateways, which hosts do not use.
    [for to in keys(local.endpoint_callers) : [
      for i in range(3) : { from = "nat-${i + 1}", cidr = "${module.network.nat_addresses.control[i]}/32", to = "${to}-balancer", port = 443 } if var.public
    ]],
    [for to, ports in local.metrics_ports : [
      for pair in setproduct(var.prometheus_cidr_blocks, ports) : { from = pair[0], cidr = pair[0], to = to, port = pair[1] }
    ]],
  ])

  vault_port = tonumber(try(regex(":([0-9]+)$", var.vault.address)[0], 443))

  outbound = flatten([
    # Debian's mirror and the APIs of AWS; also registries, token URLs, webhooks, connectors and Stripe.
    [for from in local.kinds : { from = from, cidr = "0.0.0.0/0", first = 443, last = 443 } if from != "host"],
    # A policy may name any port. Egress decides, and its address guard keeps sandboxes from the VPC.
    { from = "host", cidr = "0.0.0.0/0", first = 1, last = 65535 },
    [for pair in setproduct(["api", "tools"], var.vault.cidr_blocks) : { from = pair[0], cidr = pair[1], first = local.vault_port, last = local.vault_port }],
  ])
}

module "firewall" {
  source = "./modules/firewall"
  name   = var.name
  vpc_id = module.network.vpc_id
  groups = concat(local.kinds, ["control-database", "ledger-database"], [for b in ["api", "tools", "previews", "control"] : "${b}-balancer"])

  flows    = local.flows
  inbound  = local.inbound
  outbound = distinct(local.outbound)
}
