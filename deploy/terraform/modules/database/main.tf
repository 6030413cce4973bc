# One PostgreSQL instance with a standby in another zone, and a key of its own. RDS keeps and rotates the owner's password.

variable "name" { type = string }
variable "owner" { type = string }
variable "instance_class" { type = string }
variable "subnet_ids" { type = list(string) }
variable "security_group_id" { type = string }

resource "aws_kms_key" "this" {
  description         = "The database ${var.name} and its backups"
  enable_key_rotation = true
}

resource "aws_db_subnet_group" "this" {
  name       = var.name
  subnet_ids = var.subnet_ids
}

resource "aws_db_parameter_group" "this" {
  name   = var.name
  family = "postgres17"

  parameter {
    name         = "rds.force_ssl"
    value        = "1"
    apply_method = "pending-reboot"
  }
}

resource "aws_db_instance" "this" {
  identifier           = var.name
  engine               = "postgres"
  engine_version       = "17"
  instance_class       = var.instance_class
  parameter_group_name = aws_db_parameter_group.this.name

  username                    = var.owner
  manage_master_user_password = true

  multi_az               = true
  publicly_accessible    = false
  db_subnet_group_name   = aws_db_subnet_group.this.name
  vpc_security_group_ids = [var.security_group_id]

  storage_type          = "gp3"
  allocated_storage     = 100
  max_allocated_storage = 4000
  storage_encrypted     = true
  kms_key_id            = aws_kms_key.this.arn

  backup_retention_period   = 14
  copy_tags_to_snapshot     = true
  deletion_protection       = true
  final_snapshot_identifier = "${var.name}-final"
}

output "login" {
  value = { address = aws_db_instance.this.address, secret_arn = one(aws_db_instance.this.master_user_secret[*].secret_arn) }
}

output "instance" {
  value     = aws_db_instance.this
  sensitive = true
}
