# A role that only EC2 can assume, and its instance profile.

variable "name" { type = string }
variable "grants" { type = list(object({ actions = list(string), resources = list(string), equals = map(string) })) }

resource "aws_iam_role" "this" {
  name = var.name
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "this" {
  name = "glovebox"
  role = aws_iam_role.this.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [for grant in var.grants : merge(
      { Effect = "Allow", Action = grant.actions, Resource = grant.resources },
      grant.equals == null ? {} : { Condition = { StringEquals = grant.equals } },
    )]
  })
}

resource "aws_iam_instance_profile" "this" {
  name       = var.name
  role       = aws_iam_role.this.name
  depends_on = [aws_iam_role_policy.this]
}

output "id" { value = aws_iam_role.this.unique_id }
output "profile" { value = aws_iam_instance_profile.this.name }
output "policy" { value = aws_iam_role_policy.this.policy }
