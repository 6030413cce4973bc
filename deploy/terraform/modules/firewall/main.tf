# Security groups that allow the listed TCP connections, and nothing else in either direction.

variable "name" { type = string }
variable "vpc_id" { type = string }
variable "groups" { type = set(string) }

variable "flows" {
  description = "From one group to another."
  type        = list(object({ from = string, to = string, port = number }))
}

variable "inbound" {
  description = "From addresses to a group. `from` names them, since they may be unknown until the apply."
  type        = list(object({ from = string, cidr = string, to = string, port = number }))
}

variable "outbound" {
  description = "From a group to addresses."
  type        = list(object({ from = string, cidr = string, first = number, last = number }))
}

resource "aws_security_group" "this" {
  for_each    = var.groups
  name        = "${var.name}-${each.key}"
  description = "Glovebox ${each.key}"
  vpc_id      = var.vpc_id
  tags        = { Name = "${var.name}-${each.key}" }
}

resource "aws_vpc_security_group_ingress_rule" "this" {
  for_each = merge(
    { for r in var.flows : "${r.from} to ${r.to}:${r.port}" => merge(r, { peer = aws_security_group.this[r.from].id, cidr = null }) },
    { for r in var.inbound : "${r.from} to ${r.to}:${r.port}" => merge(r, { peer = null }) },
  )
  description                  = each.key
  security_group_id            = aws_security_group.this[each.value.to].id
  referenced_security_group_id = each.value.peer
  cidr_ipv4                    = each.value.cidr
  ip_protocol                  = "tcp"
  from_port                    = each.value.port
  to_port                      = each.value.port
}

resource "aws_vpc_security_group_egress_rule" "this" {
  for_each = merge(
    { for r in var.flows : "${r.from} to ${r.to}:${r.port}" => { from = r.from, peer = aws_security_group.this[r.to].id, cidr = null, first = r.port, last = r.port } },
    { for r in var.outbound : "${r.from} to ${r.cidr}:${join("-", distinct([r.first, r.last]))}" => merge(r, { peer = null }) },
  )
  description                  = each.key
  security_group_id            = aws_security_group.this[each.value.from].id
  referenced_security_group_id = each.value.peer
  cidr_ipv4                    = each.value.cidr
  ip_protocol                  = "tcp"
  from_port                    = each.value.first
  to_port                      = each.value.last
}

output "ids" {
  value      = { for key, group in aws_security_group.this : key => group.id }
  depends_on = [aws_vpc_security_group_ingress_rule.this, aws_vpc_security_group_egress_rule.this]
}

output "ingress" { value = aws_vpc_security_group_ingress_rule.this }
output "egress" { value = aws_vpc_security_group_egress_rule.this }
