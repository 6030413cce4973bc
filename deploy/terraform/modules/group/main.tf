# An Auto Scaling group. A machine counts only once its `launch` hook is completed, and is replaced if that takes an hour.
# A new template replaces nothing by itself, since an upgrade has an order. In a refresh, a new machine serves before an old one goes.

variable "name" { type = string }
variable "template" { type = object({ id = string, latest_version = number }) }
variable "subnet_ids" { type = list(string) }
variable "min" { type = number }
variable "max" { type = number }

variable "target_group_arns" {
  type    = list(string)
  default = []
}

variable "drains" {
  description = "Whether a machine that is to end waits for its `terminate` hook, for up to two hours."
  type        = bool
  default     = false
}

variable "tags" {
  type    = map(string)
  default = {}
}

resource "aws_autoscaling_group" "this" {
  name                    = var.name
  vpc_zone_identifier     = var.subnet_ids
  min_size                = var.min
  max_size                = var.max
  target_group_arns       = var.target_group_arns
  default_instance_warmup = 120

  # By the balancer's checks, a database that is down would have every replica replaced.
  health_check_type = "EC2"
  # Balancing the zones is no reason to move sandboxes.
  suspended_processes = var.drains ? ["AZRebalance"] : []
  # The first machines wait for credentials, which are stored after the apply.
  wait_for_capacity_timeout = "0"

  launch_template {
    id      = var.template.id
    version = var.template.latest_version
  }

  initial_lifecycle_hook {
    name                 = "launch"
    lifecycle_transition = "autoscaling:EC2_INSTANCE_LAUNCHING"
    heartbeat_timeout    = 3600
    default_result       = "ABANDON"
  }

  dynamic "initial_lifecycle_hook" {
    for_each = var.drains ? ["terminate"] : []
    content {
      name                 = initial_lifecycle_hook.value
      lifecycle_transition = "autoscaling:EC2_INSTANCE_TERMINATING"
      heartbeat_timeout    = 7200
      default_result       = "CONTINUE"
    }
  }

  instance_maintenance_policy {
    min_healthy_percentage = 100
    max_healthy_percentage = 120
  }

  dynamic "tag" {
    for_each = var.tags
    content {
      key                 = tag.key
      value               = tag.value
      propagate_at_launch = false
    }
  }

  timeouts {
    delete = "150m"
  }
}

output "group" { value = aws_autoscaling_group.this }
