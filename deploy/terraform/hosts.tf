# The compute hosts. The scaler gives each new one its token, reports each group's use, and drains a host that is to end.

module "hosts" {
  source   = "./modules/group"
  for_each = var.host_groups

  name       = "${var.name}-host-${each.key}"
  template   = module.machine["host-${each.key}"].template
  subnet_ids = module.network.subnet_ids.compute
  min        = each.value.min
  max        = each.value.max
  drains     = true

  # The scaler finds the groups by these, so that it also drains one that is being deleted.
  tags = {
    "glovebox:hosts-of"      = var.name
    "glovebox:drain-minutes" = each.value.drain_minutes
    "glovebox:overcommit"    = each.value.overcommit
  }
}

resource "aws_autoscaling_policy" "use" {
  for_each               = var.host_groups
  name                   = "use"
  autoscaling_group_name = module.hosts[each.key].group.name
  policy_type            = "TargetTrackingScaling"

  target_tracking_configuration {
    target_value = each.value.target_percent

    customized_metric_specification {
      namespace   = "Glovebox/${var.name}"
      metric_name = "CapacityUsed"
      statistic   = "Average"
      unit        = "Percent"

      metric_dimension {
        name  = "Group"
        value = module.hosts[each.key].group.name
      }
    }
  }
}
