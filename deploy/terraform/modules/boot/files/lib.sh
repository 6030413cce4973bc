# shellcheck shell=bash
# Sourced by each boot script. Their output goes to the machine's console, so they never print a secret.
set -euo pipefail
shopt -s inherit_errexit
set -a
# shellcheck source=/dev/null
source /etc/glovebox/boot.env
set +a
export AWS_DEFAULT_REGION=$AWS_REGION DEBIAN_FRONTEND=noninteractive

credentials=/etc/glovebox/credentials
rds_authorities=/etc/glovebox/rds.pem
instance=$(cloud-init query instance_id)
address=$(cloud-init query ds.meta_data.local_ipv4)

# retry goes on for good: a machine may start before what it needs, and its group replaces one that takes too long.
retry() {
	until "$@"; do
		echo "glovebox: trying again: $*" >&2
		sleep "${RETRY_SECONDS:-10}"
	done
}

apt_install() { apt-get -q update && apt-get -q install --yes --no-install-recommends "$@"; }

# install_glovebox PACKAGE...
install_glovebox() {
	retry apt_install awscli ca-certificates curl jq "$@"
	retry aws s3 cp --only-show-errors "s3://$BOOT_BUCKET/$PACKAGE" /opt/glovebox/glovebox.deb
	sha256sum --check <<<"$PACKAGE_SHA256  /opt/glovebox/glovebox.deb"
	retry apt_install /opt/glovebox/glovebox.deb
	sed -i "s/@ADDRESS@/$address/g" /etc/glovebox/*.yaml
}

secret() { retry aws secretsmanager get-secret-value --secret-id "$1" --query SecretString --output text; }

# fetch_credentials NAME unpacks what store-credentials stored: a JSON object of files.
fetch_credentials() {
	local files file
	files=$(secret "$CELL/credentials/$1")
	install -d -m 0700 $credentials
	for file in $(jq -r 'keys[]' <<<"$files"); do
		jq -j --arg file "$file" '.[$file]' <<<"$files" >"$credentials/${file##*/}"
	done
	chmod -R go= $credentials
}

fetch_rds_authorities() {
	retry curl -fsS -o $rds_authorities "https://truststore.pki.rds.amazonaws.com/$AWS_REGION/$AWS_REGION-bundle.pem"
}

# database_url LOGIN HOST DATABASE
database_url() { echo "postgres://$1@$2/$3?sslmode=verify-full&sslrootcert=$rds_authorities"; }

# start NAME fails at once on a bad config file, which the unit would try for ever.
start() {
	glovebox serve "$1" --config "/etc/glovebox/$1.yaml" --check
	retry systemctl enable --now "glovebox-$1"
}

enter_service() {
	retry aws autoscaling complete-lifecycle-action --auto-scaling-group-name "$GROUP" \
		--lifecycle-hook-name launch --instance-id "$instance" --lifecycle-action-result CONTINUE
}
