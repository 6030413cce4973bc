output "url" {
  description = "GLOVEBOX_URL, and the console."
  value       = "https://${var.endpoints.api.name}"
}

output "tools_url" {
  description = "GLOVEBOX_TOOLS_URL."
  value       = "https://${var.endpoints.tools.name}"
}

output "published_bucket" {
  description = "Where promoted artifacts go."
  value       = module.bucket["published"].name
}

output "nat_addresses" {
  description = "The addresses from which the services (`control`) and the sandboxes (`compute`) reach the internet."
  value       = module.network.nat_addresses
}

output "vpc_id" {
  description = "For a peering or a transit gateway."
  value       = module.network.vpc_id
}

output "route_table_ids" {
  description = "For routes to Vault and to private clients, which only `control` needs, and to Prometheus."
  value       = module.network.route_table_ids
}

output "security_group_ids" {
  description = "For rules of your own, as for SSH or a collector of traces."
  value       = module.firewall.ids
}
