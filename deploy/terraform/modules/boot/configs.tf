# Each command's config file. A machine puts its own address in place of @ADDRESS@.

locals {
  credentials   = "/etc/glovebox/credentials"
  host_identity = "/var/lib/glovebox-identity"
  egress_socket = "unix:/run/glovebox-egress.sock"
  api_peer      = "${var.control_address}:7583"
  nats          = [for address in var.nats : "${address}:4222"]

  member   = { identity = local.credentials, nats = local.nats }
  database = { database-url-file = "${local.credentials}/database.url" }
  public = merge(
    { tls-cert = "${local.credentials}/tls.pem", tls-key = "${local.credentials}/tls.key", vault-address = var.vault.address },
    var.vault.ca_pem == null ? {} : { vault-ca = "/etc/glovebox/vault.pem" },
  )

  configs = {
    api = merge(local.member, local.database, local.public, {
      listen         = "@ADDRESS@:7580"
      peer-listen    = "@ADDRESS@:7583"
      preview-listen = "@ADDRESS@:7600"
      metrics-listen = "@ADDRESS@:9580"
      stop-delay     = "15s"

      scheduler      = [for address in var.schedulers : "${address}:7581"]
      gate           = "${var.control_address}:7584"
      ledger         = "${var.control_address}:7585"
      console-url    = "https://${var.endpoints.api}"
      tools-url      = "https://${var.endpoints.tools}"
      preview-url    = "https://${var.endpoints.previews}"
      preview-domain = var.endpoints.previews

      staging          = "s3://${var.buckets.staging}"
      published        = "s3://${var.buckets.published}"
      templates        = "s3://${var.buckets.templates}"
      s3-region        = var.region
      s3-instance-role = true

      vault-role-id-file   = "${local.credentials}/vault-role-id"
      vault-secret-id-file = "${local.credentials}/vault-secret-id"
      vault-lease-paths    = join(",", var.vault.lease_paths)
    })

    tools = merge(local.database, local.public, {
      identity       = local.credentials
      listen         = "@ADDRESS@:7590"
      metrics-listen = "@ADDRESS@:9590"
      stop-delay     = "15s"
      api-url        = "https://${var.endpoints.api}"

      tools-vault-role-id-file   = "${local.credentials}/vault-role-id"
      tools-vault-secret-id-file = "${local.credentials}/vault-secret-id"
    })

    scheduler    = merge(local.member, { listen = "@ADDRESS@:7581", metrics-listen = "@ADDRESS@:9581" })
    gate         = merge(local.member, local.database, { listen = "@ADDRESS@:7584", metrics-listen = "@ADDRESS@:9584" })
    ledger       = merge(local.member, local.database, { listen = "@ADDRESS@:7585", metrics-listen = "@ADDRESS@:9585" })
    ledger-setup = { role = "ledger" }

    nats = {
      identity       = local.credentials
      listen         = "@ADDRESS@:4222"
      cluster-listen = "@ADDRESS@:6222"
      metrics-listen = "@ADDRESS@:9586"
      routes         = [for address in var.nats : "${address}:6222"]
    }

    egress = { identity = local.host_identity, api = local.api_peer, listen = local.egress_socket, metrics-listen = "@ADDRESS@:9583" }

    hostagent = {
      identity       = local.host_identity
      api            = local.api_peer
      nats           = local.nats
      egress         = local.egress_socket
      listen         = "@ADDRESS@:7582"
      metrics-listen = "@ADDRESS@:9582"
      # A host on which one of these fails does not come into service.
      isolations = ["process", "gvisor", "microvm"]
    }
  }
}
