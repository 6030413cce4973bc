# All that each kind of machine may do in AWS.

locals {
  bucket_arns = { for purpose, bucket in module.bucket : purpose => "${local.arn}:s3:::${bucket.name}" }
  group_arn   = "${local.arn}:autoscaling:${var.region}:${local.account}:autoScalingGroup:*:autoScalingGroupName/${var.name}"
  # Secrets Manager ends each name with six random characters.
  secret_arns = { for key, secret in aws_secretsmanager_secret.this : key => "${local.arn}:secretsmanager:${var.region}:${local.account}:secret:${secret.name}-??????" }

  grants = concat(
    [
      { to = [for kind in local.kinds : kind if kind != "scaler"], actions = ["s3:GetObject"], on = ["${local.bucket_arns.boot}/packages/*"] },

      # For an instance, aws:userid is ROLE-ID:INSTANCE-ID, so a host reads its own token and no other.
      { to = ["host"], actions = ["s3:GetObject"], on = ["${local.bucket_arns.boot}/join/$${aws:userid}"] },

      {
        to      = ["api"]
        actions = ["s3:ListBucket", "s3:ListBucketMultipartUploads"]
        on      = [for b in ["staging", "templates", "published"] : local.bucket_arns[b]]
      },
      {
        to      = ["api"]
        actions = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
        on      = [for b in ["staging", "templates", "published"] : "${local.bucket_arns[b]}/*"]
      },

      { to = ["scaler"], actions = ["s3:PutObject", "s3:DeleteObject"], on = ["${local.bucket_arns.boot}/join/*"] },
      { to = ["scaler"], actions = ["s3:ListBucket"], on = [local.bucket_arns.boot] },
      { to = ["scaler"], actions = ["autoscaling:CompleteLifecycleAction"], on = ["${local.group_arn}-host-*"] },
      # These two cannot be limited to a resource.
      { to = ["scaler"], actions = ["autoscaling:DescribeAutoScalingGroups"], on = ["*"] },
      { to = ["scaler"], actions = ["cloudwatch:PutMetricData"], on = ["*"], equals = { "cloudwatch:namespace" = "Glovebox/${var.name}" } },

      { to = ["setup"], actions = ["secretsmanager:GetSecretValue"], on = [for database in module.database : database.login.secret_arn] },
      {
        to      = ["setup"]
        actions = ["secretsmanager:GetSecretValue", "secretsmanager:PutSecretValue", "secretsmanager:ListSecretVersionIds"]
        on      = [for kind in local.database_users : local.secret_arns["database/${kind}"]]
      },
    ],
    [for key, arn in local.secret_arns : { to = [basename(key)], actions = ["secretsmanager:GetSecretValue"], on = [arn] }],
    [for kind in local.grouped : { to = [kind], actions = ["autoscaling:CompleteLifecycleAction"], on = ["${local.group_arn}-${kind}"] }],
  )
}

module "role" {
  source   = "./modules/role"
  for_each = toset(local.kinds)

  name = "${var.name}-${each.key}"
  grants = [
    for grant in local.grants : { actions = grant.actions, resources = grant.on, equals = lookup(grant, "equals", null) } if contains(grant.to, each.key)
  ]
}
