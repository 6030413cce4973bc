# These run with example.tfvars, against a mock that knows the provider's schema and nothing else of AWS.

mock_provider "aws" {
  mock_data "aws_caller_identity" { defaults = { account_id = "111122223333" } }
  mock_data "aws_partition" { defaults = { partition = "aws" } }
  mock_resource "aws_eip" { defaults = { public_ip = "198.51.100.1" } }
  mock_resource "aws_kms_key" { defaults = { arn = "arn:aws:kms:eu-west-1:111122223333:key/k" } }
  mock_resource "aws_launch_template" { defaults = { id = "lt-0", latest_version = 1 } }
  mock_resource "aws_lb" { defaults = { arn = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:loadbalancer/net/b/0" } }
  mock_resource "aws_lb_target_group" { defaults = { arn = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/t/0" } }
  mock_resource "aws_db_instance" {
    defaults = { master_user_secret = [{ secret_arn = "owner-login", kms_key_id = "k", secret_status = "active" }] }
  }
}

variables {
  package                = "example.tfvars" # Any file has a checksum.
  host_cache             = "example.tfvars"
  prometheus_cidr_blocks = ["10.20.0.0/24"]
}

run "a_public_cell" {
  # The network

  assert {
    error_message = "Only the API and Prometheus may reach a host."
    condition = toset([for key in keys(module.firewall.ingress) : key if strcontains(key, " to host:")]) == toset([
      "api to host:7582", "10.20.0.0/24 to host:9582", "10.20.0.0/24 to host:9583",
    ])
  }
  assert {
    error_message = "Within the cell, a host may reach only NATS and the API's peer port."
    condition = toset([for key in keys(module.firewall.ingress) : key if startswith(key, "host to ")]) == toset([
      "host to control-balancer:7583", "host to nats:4222",
    ])
  }
  assert {
    error_message = "Only the API may call the scheduler, the gate and the ledger."
    condition = toset([for key in keys(module.firewall.ingress) : key if can(regex(":758[145]$", key))]) == toset([
      "api to scheduler:7581", "api to control-balancer:7584", "control-balancer to gate:7584", "api to control-balancer:7585", "control-balancer to ledger:7585",
    ])
  }
  assert {
    error_message = "Each database must admit its own services and the setup machine, and no other."
    condition = toset([for key in keys(module.firewall.ingress) : key if strcontains(key, "database")]) == toset([
      "api to control-database:5432", "gate to control-database:5432", "tools to control-database:5432", "setup to control-database:5432",
      "ledger to ledger-database:5432", "setup to ledger-database:5432",
    ])
  }
  assert {
    error_message = "The ledger calls no service, and the tool layer has no NATS."
    condition = toset([for key in keys(module.firewall.egress) : key if can(regex("^(ledger|tools) to ", key))]) == toset([
      "ledger to ledger-database:5432", "ledger to nats:4222", "ledger to 0.0.0.0/0:443",
      "tools to control-database:5432", "tools to 10.10.0.0/24:8200", "tools to 0.0.0.0/0:443",
    ])
  }
  assert {
    error_message = "Only the API and the tool layer have a rule for Vault."
    condition     = toset([for key, rule in module.firewall.egress : split(" ", key)[0] if rule.from_port == 8200]) == toset(["api", "tools"])
  }
  assert {
    error_message = "An address is admitted only to an endpoint's port 443, or as Prometheus to metrics."
    condition = alltrue([for key, rule in module.firewall.ingress : rule.from_port == rule.to_port && (
      rule.cidr_ipv4 == null ||
      rule.cidr_ipv4 == "10.20.0.0/24" && rule.from_port >= 9580 ||
      contains(["203.0.113.0/24", "198.51.100.1/32"], coalesce(rule.cidr_ipv4, "-")) && endswith(key, "-balancer:443")
    )])
  }
  assert {
    error_message = "Compute's subnets must be fenced from the ledger's and the databases', both ways and before any rule that allows."
    condition = alltrue([for pair in setproduct([module.network.compute_acl.ingress, module.network.compute_acl.egress], ["ledger", "data"], range(3)) : anytrue([
      for rule in pair[0] : rule.action == "deny" && rule.protocol == "-1" &&
      rule.rule_no < min([for other in pair[0] : other.rule_no if other.action == "allow"]...) &&
      cidrcontains(rule.cidr_block, module.network.subnets["${pair[1]}-${pair[2]}"].cidr_block)
    ])])
  }
  assert {
    error_message = "Control and compute each have their own ways out, the databases have none, and no subnet gives out public addresses."
    condition = (
      keys(module.network.nat_routes) == ["compute-0", "compute-1", "compute-2", "control-0", "control-1", "control-2"] &&
      !anytrue([for subnet in module.network.subnets : subnet.map_public_ip_on_launch])
    )
  }

  # Machines

  assert {
    error_message = "Every machine needs IMDSv2 with one hop, and an encrypted disk."
    condition = alltrue([for m in module.machine :
      m.template.metadata_options[0].http_tokens == "required" && m.template.metadata_options[0].http_put_response_hop_limit == 1 &&
      alltrue([for disk in m.template.block_device_mappings : disk.ebs[0].encrypted == "true"])
    ])
  }
  assert {
    error_message = "There must be a shared and a dedicated group, on bare metal, each with its own role."
    condition = alltrue([for tenancy in ["shared", "dedicated"] :
      module.machine["host-${tenancy}"].template.instance_type == "m6i.metal" &&
      module.machine["host-${tenancy}"].template.iam_instance_profile[0].name == "glovebox-host" &&
      strcontains(base64decode(module.machine["host-${tenancy}"].template.user_data), "\"tenancy\": \"${tenancy}\"")
    ])
  }
  assert {
    error_message = "A host must wait to be listed before it counts, and to be drained before it ends."
    condition = alltrue([for hosts in module.hosts :
      { for hook in hosts.group.initial_lifecycle_hook : hook.name => [hook.lifecycle_transition, hook.default_result] } == {
        launch    = ["autoscaling:EC2_INSTANCE_LAUNCHING", "ABANDON"]
        terminate = ["autoscaling:EC2_INSTANCE_TERMINATING", "CONTINUE"]
      }
    ])
  }
  assert {
    error_message = "An apply must not start to replace machines, and a refresh must start new ones before it ends old ones."
    condition = alltrue([for g in concat(values(module.service), values(module.hosts)) :
      length(g.group.instance_refresh) == 0 && g.group.instance_maintenance_policy[0].min_healthy_percentage == 100
    ])
  }
  assert {
    error_message = "Each group must follow the metric that the scaler reports for it."
    condition = alltrue([for name in ["shared", "dedicated"] : alltrue([
      for metric in aws_autoscaling_policy.use[name].target_tracking_configuration[0].customized_metric_specification :
      [metric.namespace, metric.metric_name, one(metric.metric_dimension).value] == ["Glovebox/glovebox", "CapacityUsed", "glovebox-host-${name}"]
    ])])
  }
  assert {
    error_message = "Each service has two replicas, and NATS three servers."
    condition     = alltrue([for s in ["api", "gate", "ledger", "tools"] : module.service[s].group.min_size == 2]) && length(aws_instance.scheduler) == 2 && length(aws_instance.nats) == 3
  }
  assert {
    error_message = "Every API must call the schedulers by name, in one order."
    condition     = can(regex("(?s)scheduler-1.glovebox.internal:7581.*scheduler-2.glovebox.internal:7581", module.boot.user_data["api"]))
  }

  # Storage

  assert {
    error_message = "The ledger needs an instance of its own. Each is private, encrypted, in two zones and backed up, and its password is not in the state."
    condition = keys(module.database) == ["control", "ledger"] && alltrue([for d in module.database :
      d.instance.storage_encrypted && d.instance.multi_az && d.instance.deletion_protection && !d.instance.publicly_accessible &&
      d.instance.backup_retention_period >= 7 && d.instance.manage_master_user_password && d.instance.password == null
    ])
  }
  assert {
    error_message = "Each bucket is closed to the public, encrypted, and refuses plain HTTP."
    condition = alltrue([for b in module.bucket :
      b.access_block.block_public_acls && b.access_block.block_public_policy && b.access_block.ignore_public_acls && b.access_block.restrict_public_buckets &&
      one(b.encryption).apply_server_side_encryption_by_default[0].sse_algorithm == "AES256" &&
      [for s in jsondecode(b.policy).Statement : [s.Effect, s.Condition.Bool["aws:SecureTransport"]]] == [["Deny", "false"]]
    ])
  }

  # Balancers

  assert {
    error_message = "Each endpoint must offer HTTP/2 over TLS 1.2 or later, and encrypt the hop to its service."
    condition = alltrue([for key, port in { api = 7580, tools = 7590, previews = 7600 } :
      module.endpoint[key].lb.load_balancer_type == "network" && !module.endpoint[key].lb.internal &&
      [for l in module.endpoint[key].listeners : [l.port, l.protocol, l.alpn_policy, l.ssl_policy]] == [[443, "TLS", "HTTP2Preferred", "ELBSecurityPolicy-TLS13-1-2-2021-06"]] &&
      [for t in module.endpoint[key].target_groups : [t.port, t.protocol]] == [[port, "TLS"]]
    ])
  }
  assert {
    error_message = "The control balancer is internal, and must not end the services' mutual TLS."
    condition     = module.control_balancer.lb.internal && { for l in module.control_balancer.listeners : l.port => l.protocol } == { 7583 = "TCP", 7584 = "TCP", 7585 = "TCP" }
  }
  assert {
    error_message = "Each preview has a name of its own."
    condition     = aws_route53_record.endpoint["wildcard"].name == "*.previews.example"
  }

  # Roles

  assert {
    error_message = "A host may read the packages and its own token, and do nothing else."
    condition = [for s in jsondecode(module.role["host"].policy).Statement : [s.Action, s.Resource]] == [
      [["s3:GetObject"], ["arn:aws:s3:::glovebox-111122223333-eu-west-1-boot/packages/*"]],
      [["s3:GetObject"], ["arn:aws:s3:::glovebox-111122223333-eu-west-1-boot/join/$${aws:userid}"]],
    ]
  }
  assert {
    error_message = "No action has a wildcard, and only two that cannot be limited apply to every resource."
    condition = alltrue(flatten([for role in module.role : [for s in jsondecode(role.policy).Statement : [for action in s.Action :
      !strcontains(action, "*") && (!contains(s.Resource, "*") || contains(["autoscaling:DescribeAutoScalingGroups", "cloudwatch:PutMetricData"], action))
    ]]]))
  }
  assert {
    error_message = "A service may read only its own secrets, and only the setup machine the owners' logins."
    condition = alltrue(flatten([for kind, role in module.role : [for s in jsondecode(role.policy).Statement : [for resource in s.Resource :
      kind == "setup" ? resource == "owner-login" || strcontains(resource, "/database/") : endswith(resource, "/${kind}-??????")
    ] if startswith(s.Action[0], "secretsmanager:")]]))
  }
  assert {
    error_message = "Only the API may touch tenants' buckets."
    condition     = [for kind, role in module.role : kind if can(regex("-(staging|published|templates)", role.policy))] == ["api"]
  }
  assert {
    error_message = "The API must read each bucket that it writes: a promoted artifact is downloaded from the published one."
    condition = alltrue([for bucket in ["staging", "published", "templates"] : anytrue([for s in jsondecode(module.role["api"].policy).Statement :
      contains(s.Action, "s3:GetObject") && contains(s.Resource, "arn:aws:s3:::glovebox-111122223333-eu-west-1-${bucket}/*")
    ])])
  }
}

run "a_private_cell" {
  command = plan
  plan_options { refresh = false }
  variables { public = false }

  # The mock gives all subnets one id, and all security groups another. With these, it shows what is put where.
  override_module {
    target = module.network
    outputs = {
      vpc_id = "vpc"
      subnet_ids = {
        public  = ["public-0", "public-1", "public-2"]
        control = ["control-0", "control-1", "control-2"]
        ledger  = ["ledger-0", "ledger-1", "ledger-2"]
        data    = ["data-0", "data-1", "data-2"]
        compute = ["compute-0", "compute-1", "compute-2"]
      }
      nat_addresses = { control = ["", "", ""] }
    }
  }
  override_module {
    target = module.firewall
    outputs = {
      ids = {
        api               = "api"
        scheduler         = "scheduler"
        gate              = "gate"
        ledger            = "ledger"
        tools             = "tools"
        nats              = "nats"
        scaler            = "scaler"
        setup             = "setup"
        host              = "host"
        control-database  = "control-database"
        ledger-database   = "ledger-database"
        api-balancer      = "api-balancer"
        tools-balancer    = "tools-balancer"
        previews-balancer = "previews-balancer"
        control-balancer  = "control-balancer"
      }
    }
  }

  assert {
    error_message = "Hosts belong in compute's subnets, the ledger in its own, and NATS in three zones of control's."
    condition = (
      alltrue([for hosts in module.hosts : hosts.group.vpc_zone_identifier == toset(["compute-0", "compute-1", "compute-2"])]) &&
      alltrue([for name, service in module.service : alltrue([for id in service.group.vpc_zone_identifier : startswith(id, name == "ledger" ? "ledger-" : "control-")])]) &&
      [for server in aws_instance.nats : server.subnet_id] == ["control-0", "control-1", "control-2"]
    )
  }
  assert {
    error_message = "Each machine, database and balancer has the security group of its kind, and no other."
    condition = alltrue(concat(
      [for name, m in module.machine : m.template.vpc_security_group_ids == toset([split("-", name)[0]])],
      [for name, d in module.database : d.instance.vpc_security_group_ids == toset(["${name}-database"])],
      [for name, b in merge(module.endpoint, { control = module.control_balancer }) : b.lb.security_groups == toset(["${name}-balancer"])],
    ))
  }
  assert {
    error_message = "No balancer may face the internet."
    condition     = alltrue([for b in module.endpoint : b.lb.internal])
  }
  assert {
    error_message = "The services must reach each other's endpoints by their groups."
    condition = toset([for f in concat(local.flows, local.inbound) : "${f.from} to ${f.to}" if f.port == 443 && f.from != "203.0.113.0/24"]) == toset([
      "tools to api-balancer", "scaler to api-balancer", "api to tools-balancer",
    ])
  }
}

run "bad_input_is_refused" {
  command = plan
  plan_options { refresh = false }
  variables {
    name        = "two-words"
    zones       = ["eu-west-1a", "eu-west-1a", "eu-west-1b"]
    package     = "missing.deb"
    host_cache  = "missing.tar.gz"
    vault       = { address = "http://vault.corp.example", cidr_blocks = [] }
    host_groups = { shared = { tenancy = "shared", instance_type = "m6i.large" } }
  }
  expect_failures = [var.name, var.zones, var.package, var.host_cache, var.vault, var.host_groups]
}
