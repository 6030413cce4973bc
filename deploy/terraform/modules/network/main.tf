# A VPC with five tiers in three zones. Compute has its own way out, and no way to the ledger's tier or the databases'.

variable "name" { type = string }
variable "region" { type = string }
variable "zones" { type = list(string) }
variable "cidr_block" { type = string }

locals {
  # `side` names a tier's route tables. The databases' has no route out.
  tiers = {
    public  = { cidr = cidrsubnet(var.cidr_block, 4, 0), side = "public" }
    control = { cidr = cidrsubnet(var.cidr_block, 4, 1), side = "control" }
    ledger  = { cidr = cidrsubnet(var.cidr_block, 4, 2), side = "control" }
    data    = { cidr = cidrsubnet(var.cidr_block, 4, 3), side = "data" }
    compute = { cidr = cidrsubnet(var.cidr_block, 1, 1), side = "compute" }
  }
  zones   = range(length(var.zones))
  subnets = { for pair in setproduct(keys(local.tiers), local.zones) : join("-", pair) => { tier = pair[0], zone = pair[1] } }
  tables  = { for key, subnet in local.subnets : key => subnet if local.tiers[subnet.tier].side == subnet.tier }
  exits   = { for key, table in local.tables : key => table if contains(["control", "compute"], table.tier) }
}

resource "aws_vpc" "this" {
  cidr_block           = var.cidr_block
  enable_dns_hostnames = true
  tags                 = { Name = var.name }
}

# This takes the rules out of the group that every VPC comes with.
resource "aws_default_security_group" "this" {
  vpc_id = aws_vpc.this.id
}

resource "aws_subnet" "this" {
  for_each                = local.subnets
  vpc_id                  = aws_vpc.this.id
  availability_zone       = var.zones[each.value.zone]
  cidr_block              = cidrsubnet(local.tiers[each.value.tier].cidr, 2, each.value.zone)
  map_public_ip_on_launch = false
  tags                    = { Name = "${var.name}-${each.key}" }
}

resource "aws_route_table" "this" {
  for_each = local.tables
  vpc_id   = aws_vpc.this.id
  tags     = { Name = "${var.name}-${each.key}" }
}

resource "aws_route_table_association" "this" {
  for_each       = local.subnets
  subnet_id      = aws_subnet.this[each.key].id
  route_table_id = aws_route_table.this["${local.tiers[each.value.tier].side}-${each.value.zone}"].id
}

resource "aws_internet_gateway" "this" {
  vpc_id = aws_vpc.this.id
}

resource "aws_route" "public" {
  count                  = length(var.zones)
  route_table_id         = aws_route_table.this["public-${count.index}"].id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.this.id
}

resource "aws_eip" "nat" {
  for_each = local.exits
  domain   = "vpc"
  tags     = { Name = "${var.name}-${each.key}" }
}

# Whoever admits the services by their addresses must not admit the sandboxes with them.
resource "aws_nat_gateway" "this" {
  for_each      = local.exits
  allocation_id = aws_eip.nat[each.key].id
  subnet_id     = aws_subnet.this["public-${each.value.zone}"].id
  tags          = { Name = "${var.name}-${each.key}" }
  depends_on    = [aws_internet_gateway.this]
}

resource "aws_route" "nat" {
  for_each               = local.exits
  route_table_id         = aws_route_table.this[each.key].id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.this[each.key].id
}

# Compute goes without, or a sandbox would pass any bucket's policy that trusts this VPC.
resource "aws_vpc_endpoint" "s3" {
  vpc_id          = aws_vpc.this.id
  service_name    = "com.amazonaws.${var.region}.s3"
  route_table_ids = [for zone in local.zones : aws_route_table.this["control-${zone}"].id]
}

locals {
  compute_rules = [
    { number = 10, action = "deny", cidr = local.tiers.ledger.cidr },
    { number = 20, action = "deny", cidr = local.tiers.data.cidr },
    { number = 100, action = "allow", cidr = "0.0.0.0/0" },
  ]
}

# A second fence, which holds if a security group is widened by mistake.
resource "aws_network_acl" "compute" {
  vpc_id     = aws_vpc.this.id
  subnet_ids = [for zone in local.zones : aws_subnet.this["compute-${zone}"].id]
  tags       = { Name = "${var.name}-compute" }

  dynamic "ingress" {
    for_each = local.compute_rules
    content {
      rule_no    = ingress.value.number
      action     = ingress.value.action
      cidr_block = ingress.value.cidr
      protocol   = "-1"
      from_port  = 0
      to_port    = 0
    }
  }

  dynamic "egress" {
    for_each = local.compute_rules
    content {
      rule_no    = egress.value.number
      action     = egress.value.action
      cidr_block = egress.value.cidr
      protocol   = "-1"
      from_port  = 0
      to_port    = 0
    }
  }
}

output "vpc_id" { value = aws_vpc.this.id }

# No machine starts before its routes and its fence exist.
output "subnet_ids" {
  value      = { for tier in keys(local.tiers) : tier => [for zone in local.zones : aws_subnet.this["${tier}-${zone}"].id] }
  depends_on = [aws_route.public, aws_route.nat, aws_route_table_association.this, aws_network_acl.compute]
}

output "route_table_ids" {
  value = { for side in ["control", "compute"] : side => [for zone in local.zones : aws_route_table.this["${side}-${zone}"].id] }
}

output "nat_addresses" {
  value = { for side in ["control", "compute"] : side => [for zone in local.zones : aws_eip.nat["${side}-${zone}"].public_ip] }
}

output "subnets" { value = aws_subnet.this }
output "nat_routes" { value = aws_route.nat }
output "compute_acl" { value = aws_network_acl.compute }
