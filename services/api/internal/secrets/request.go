package secrets

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const defaultRisk = "write"

var (
	scopeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:/-]*$`)
	swapPlace = regexp.MustCompile(`^(query|body):[!-~]+$`)
)

// describe checks a put and returns its row, less the tenant, the version and
// the store. No error quotes the header, into which a value is easily pasted.
func describe(req *v1.PutSecretRequest) (row db.PutSecretParams, err error) {
	row = db.PutSecretParams{
		Name: req.Name, Scope: req.Scope, Risk: cmp.Or(req.Risk, defaultRisk),
		// A nil list would be stored as NULL.
		SwapIn: append([]string{}, req.SwapIn...), OauthScopes: append([]string{}, req.Oauth.GetScopes()...),
		OauthTokenUrl: req.Oauth.GetTokenUrl(), OauthClientID: req.Oauth.GetClientId(),
		VaultPath: req.Vault.GetPath(), VaultField: req.Vault.GetField(),
		AwsRegion: req.Aws.GetRegion(), AwsService: req.Aws.GetService(), AwsAccessKeyID: req.Aws.GetAccessKeyId(),
	}
	if req.Layer != "" && req.Layer != Layer {
		return row, fault.Invalid("layer", "the API keeps only those of `%s`; a connector credential goes to the tool layer's own port", Layer)
	}
	if !scopeName.MatchString(req.Scope) {
		return row, fault.Invalid("scope", "write letters, digits and any of _.:/- such as tickets:write")
	}
	if row.Hosts, err = normalHosts(req.Hosts); err != nil {
		return row, err
	}
	if row.Kind, err = kindOf(req); err != nil {
		return row, err
	}
	if flaw := secretstore.NewValue(req.Value).Flaw(); flaw != "" && row.Kind != Vault {
		return row, fault.Invalid("value", "it %s", flaw)
	}
	for _, place := range req.SwapIn {
		if !swapPlace.MatchString(place) {
			return row, fault.Invalid("swap_in", "%q is neither query:NAME nor body:FIELD", place)
		}
	}
	if req.Aws == nil {
		if row.Header, row.HeaderValue, err = secretstore.SplitHeader(req.Header); err != nil {
			return row, fault.Invalid("header", "%s", err)
		}
	}
	return row, nil
}

func normalHosts(patterns []string) (hosts []string, err error) {
	for i, pattern := range patterns {
		host, err := policy.NormalHost(pattern)
		if err != nil {
			// Its own advice is in a policy's terms.
			return nil, fault.Invalid("hosts", "host %d is not a name such as api.example or *.example; write no scheme, port, path or IP address", i+1)
		}
		if !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts, nil
}

func kindOf(req *v1.PutSecretRequest) (string, error) {
	switch {
	case req.Oauth != nil && (req.Vault != nil || req.Aws != nil):
		return "", fault.Invalid("oauth", "it goes with neither vault nor aws")
	case req.Aws != nil && req.Header != "":
		return "", fault.Invalid("header", "an AWS key signs requests and is sent in no header")
	case req.Aws != nil && len(req.SwapIn) > 0:
		return "", fault.Invalid("swap_in", "an AWS key signs requests and is swapped in nowhere")
	case req.Oauth != nil:
		return OAuth, checkTokenURL(req.Oauth.TokenUrl)
	case req.Vault != nil:
		return Vault, checkLeased(req)
	case req.Aws != nil && req.Aws.AccessKeyId == "":
		return "", fault.Invalid("aws.access_key_id", "it is missing")
	case req.Aws != nil:
		return AWS, nil
	}
	return Static, nil
}

func checkTokenURL(text string) error {
	switch address, err := url.Parse(text); {
	case err != nil || address.Scheme != "https" || address.Hostname() == "":
		return fault.Invalid("oauth.token_url", "write an https URL, such as https://login.example/oauth/token")
	case address.User != nil || address.Fragment != "":
		return fault.Invalid("oauth.token_url", "it cannot have a login or a fragment")
	}
	return nil
}

func checkLeased(req *v1.PutSecretRequest) error {
	switch {
	case req.Value != "":
		return fault.Invalid("value", "Vault makes this secret's values, so give none")
	case req.Aws.GetAccessKeyId() != "":
		return fault.Invalid("aws.access_key_id", "Vault makes this secret's keys, so give none")
	case req.Aws != nil && req.Vault.Field != "":
		return fault.Invalid("vault.field", "the fields of an AWS key are known, so give none")
	case req.Aws == nil && req.Vault.Field == "":
		return fault.Invalid("vault.field", "name the field of Vault's reply that is the credential, such as token")
	}
	return nil
}

// sharedHost returns a pattern of ours that covers a name which one of theirs covers too.
func sharedHost(ours, theirs []string) (string, bool) {
	for _, a := range ours {
		for _, b := range theirs {
			if policy.HostMatches(a, b) || policy.HostMatches(b, a) {
				return a, true
			}
		}
	}
	return "", false
}
