# A network load balancer. It reads no HTTP, so one port carries HTTP/1.1, gRPC, WebSockets and long streams unbuffered,
# and a preview's token reaches no log.

variable "cell" { type = string }
variable "name" { type = string }
variable "internal" { type = bool }
variable "vpc_id" { type = string }
variable "subnet_ids" { type = list(string) }
variable "security_group_id" { type = string }
variable "targets" { type = map(object({ port = number, health_port = number })) }

variable "tls" {
  description = "With this it ends TLS on port 443, and begins it again towards its one target. Without, it passes each target's port on."
  type        = object({ certificate_arn = string })
  default     = null
}

locals {
  tls = var.tls != null
}

resource "aws_lb" "this" {
  name                             = "${var.cell}-${var.name}"
  load_balancer_type               = "network"
  internal                         = var.internal
  subnets                          = var.subnet_ids
  security_groups                  = [var.security_group_id]
  enable_cross_zone_load_balancing = true
}

resource "aws_lb_target_group" "this" {
  for_each = var.targets
  name     = "${var.cell}-${each.key}"
  vpc_id   = var.vpc_id
  port     = each.value.port
  protocol = local.tls ? "TLS" : "TCP"

  # The API counts refusals by a client's address. Peers are known by their certificates.
  preserve_client_ip     = local.tls
  connection_termination = true
  deregistration_delay   = 120

  health_check {
    protocol            = "HTTP"
    port                = each.value.health_port
    path                = "/readyz"
    interval            = 5
    timeout             = 4
    healthy_threshold   = 2
    unhealthy_threshold = 2
  }
}

resource "aws_lb_listener" "this" {
  for_each          = var.targets
  load_balancer_arn = aws_lb.this.arn
  port              = local.tls ? 443 : each.value.port
  protocol          = local.tls ? "TLS" : "TCP"
  certificate_arn   = local.tls ? var.tls.certificate_arn : null
  ssl_policy        = local.tls ? "ELBSecurityPolicy-TLS13-1-2-2021-06" : null
  alpn_policy       = local.tls ? "HTTP2Preferred" : null

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.this[each.key].arn
  }
}

output "lb" { value = aws_lb.this }
output "listeners" { value = aws_lb_listener.this }
output "target_groups" { value = aws_lb_target_group.this }
