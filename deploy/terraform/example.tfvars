region     = "eu-west-1"
zones      = ["eu-west-1a", "eu-west-1b", "eu-west-1c"]
image_id   = "ami-0123456789abcdef0"
package    = "../../dist/glovebox_1.0.0_amd64.deb"
host_cache = "cache.tar.gz"

public             = true
client_cidr_blocks = ["203.0.113.0/24"]

endpoints = {
  api = {
    name            = "glovebox.corp.example"
    zone_id         = "Z0CORP"
    certificate_arn = "arn:aws:acm:eu-west-1:111122223333:certificate/api"
  }
  tools = {
    name            = "tools.corp.example"
    zone_id         = "Z0CORP"
    certificate_arn = "arn:aws:acm:eu-west-1:111122223333:certificate/tools"
  }
  previews = {
    name            = "previews.example"
    zone_id         = "Z0PREVIEWS"
    certificate_arn = "arn:aws:acm:eu-west-1:111122223333:certificate/previews"
  }
}

vault = {
  address     = "https://vault.corp.example:8200"
  cidr_blocks = ["10.10.0.0/24"]
}
