# The launch template of one kind of machine.

variable "name" { type = string }
variable "image_id" { type = string }
variable "instance_type" { type = string }
variable "disk_gib" { type = number }
variable "key_name" { type = string }
variable "profile" { type = string }
variable "security_group_id" { type = string }
variable "tags" { type = map(string) }

variable "user_data" {
  type = string

  validation {
    condition     = length(var.user_data) <= 16384
    error_message = "EC2 takes 16 KiB of user data. Shorten vault.ca_pem or settings."
  }
}

resource "aws_launch_template" "this" {
  name                   = var.name
  image_id               = var.image_id
  instance_type          = var.instance_type
  key_name               = var.key_name
  vpc_security_group_ids = [var.security_group_id]
  user_data              = base64encode(var.user_data)

  iam_instance_profile {
    name = var.profile
  }

  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  # The root disk of Debian's images.
  block_device_mappings {
    device_name = "/dev/xvda"

    ebs {
      volume_type           = "gp3"
      volume_size           = var.disk_gib
      iops                  = var.disk_gib >= 500 ? 12000 : 3000
      throughput            = var.disk_gib >= 500 ? 1000 : 125
      encrypted             = true
      delete_on_termination = true
    }
  }

  dynamic "tag_specifications" {
    for_each = ["instance", "volume"]
    content {
      resource_type = tag_specifications.value
      tags          = merge(var.tags, { Name = var.name })
    }
  }
}

output "template" { value = aws_launch_template.this }
