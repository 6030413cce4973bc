package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/internal/ownership"
	"github.com/glovebox-dev/glovebox/services/api"
)

// The variables that open a bucket in S3.
const (
	s3KeyIDEnv     = "GLOVEBOX_S3_ACCESS_KEY_ID"
	s3SecretKeyEnv = "GLOVEBOX_S3_SECRET_ACCESS_KEY"
)

// BucketEnvs are more variables that only the API may inherit.
var BucketEnvs = []string{s3KeyIDEnv, s3SecretKeyEnv}

const s3Scheme = "s3://"

// artifactSettings say where the API keeps artifacts, and how many.
type artifactSettings struct {
	staging, published         string
	endpoint, region           string
	keyID, secretKey           *secret
	instanceRole               bool
	ttl                        time.Duration
	fileMiB, runMiB, tenantMiB uint32
	templates                  templateSettings
}

func (s *artifactSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.staging, "staging", "", "`PLACE` for artifacts that wait: a folder or s3://BUCKET/PREFIX (default: in the data folder)")
	flags.StringVar(&s.published, "published", "", "`PLACE` for promoted artifacts, as with --staging")
	s.templates.addFlags(flags)
	flags.StringVar(&s.endpoint, "s3-endpoint", "", "`URL` of an S3 server other than Amazon's")
	flags.StringVar(&s.region, "s3-region", "", "`REGION` of the buckets in S3 (default us-east-1)")
	s.keyID = newSecret(flags, "s3-access-key-id", s3KeyIDEnv, "access key id for S3")
	s.secretKey = newSecret(flags, "s3-secret-access-key", s3SecretKeyEnv, "secret access key for S3")
	flags.BoolVar(&s.instanceRole, "s3-instance-role", false, "open S3 with the role of this EC2 machine, in place of an access key")
	flags.DurationVar(&s.ttl, "artifact-ttl", 0, "delete an artifact that is not promoted after this time (default 168h)")
	flags.Uint32Var(&s.fileMiB, "max-artifact-mib", 0, "largest artifact (default 1024)")
	flags.Uint32Var(&s.runMiB, "max-outputs-mib", 0, "most of /outputs that is staged when a run ends (default 2048)")
	flags.Uint32Var(&s.tenantMiB, "max-staged-mib", 0, "most that one tenant has staged at a time (default 10240)")
}

func (s *artifactSettings) check() error {
	inS3 := strings.HasPrefix(s.staging, s3Scheme) || strings.HasPrefix(s.published, s3Scheme)
	inS3 = inS3 || strings.HasPrefix(s.templates.place, s3Scheme)
	endpoint, err := url.Parse(s.endpoint)
	switch {
	case s.templates.check(s.published) != nil:
		return s.templates.check(s.published)
	case s.ttl < 0:
		return errors.New("--artifact-ttl must be positive")
	case s.staging != "" && s.published != "" && overlap(s.staging, s.published):
		return errOverlap
	case !inS3 && (s.endpoint != "" || s.region != "" || s.instanceRole || s.keyID.file != "" || s.secretKey.file != ""):
		return errors.New("there are settings for S3, but neither --staging nor --published begins with " + s3Scheme)
	case s.instanceRole && (s.keyID.given() || s.secretKey.given()):
		return errors.New("pass --s3-instance-role or an access key for S3, not both")
	case inS3 && !s.instanceRole && (!s.keyID.given() || !s.secretKey.given()):
		return fmt.Errorf("a bucket in S3 needs --%s and --%s, or %s and %s, or --s3-instance-role", s.keyID.flag, s.secretKey.flag, s.keyID.env, s.secretKey.env)
	case s.endpoint != "" && (err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.Host == "" || endpoint.User != nil):
		return errors.New("--s3-endpoint must be a URL without a login, such as https://s3.corp.example")
	}
	return errors.Join(checkBucket("--staging", s.staging), checkBucket("--published", s.published))
}

func checkBucket(flag, place string) error {
	rest, inS3 := strings.CutPrefix(place, s3Scheme)
	if inS3 && (!fs.ValidPath(strings.TrimSuffix(rest, "/")) || strings.ContainsAny(rest, "@?#:")) || !inS3 && strings.Contains(place, "://") {
		return fmt.Errorf("%s must be a folder, s3://BUCKET or s3://BUCKET/PREFIX", flag)
	}
	return nil
}

var errOverlap = errors.New("--staging and --published must lie apart, or what is only staged would be published")

// overlap reports whether one place is the other, or inside it.
func overlap(a, b string) bool {
	a, b = filepath.Clean(a)+"/", filepath.Clean(b)+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// fill opens the folders and reads the credentials while the process is still root. The API will run as owner, unless that is 0.
func (s *artifactSettings) fill(config *api.Config, data string, owner uint32) (err error) {
	config.ArtifactLimits = api.ArtifactLimits{
		KeepFor: s.ttl, FileBytes: int64(s.fileMiB) << 20, RunBytes: int64(s.runMiB) << 20, TenantBytes: int64(s.tenantMiB) << 20,
	}
	login := api.S3Config{Endpoint: s.endpoint, Region: s.region, InstanceRole: s.instanceRole}
	if login.AccessKeyID, err = s.keyID.read(); err != nil {
		return err
	}
	if login.SecretAccessKey, err = s.secretKey.read(); err != nil {
		return err
	}
	if err := s.templates.fill(config, data, login, owner); err != nil {
		return err
	}
	if config.Staging, err = openBucket(s.staging, filepath.Join(data, "staging"), login, owner); err != nil {
		return fmt.Errorf("--staging: %w", err)
	}
	if config.Published, err = openBucket(s.published, filepath.Join(data, "published"), login, owner); err != nil {
		return fmt.Errorf("--published: %w", err)
	}
	if a, b := config.Staging.Folder, config.Published.Folder; a != nil && b != nil && overlap(a.Name(), b.Name()) {
		return errOverlap
	}
	return errors.Join(noteMove(s.staging, data, "staging"), noteMove(s.published, data, "published"), noteMove(s.templates.place, data, "templates"))
}

// openBucket opens a place, or without one a folder in the data folder.
func openBucket(place, inData string, login api.S3Config, owner uint32) (api.Bucket, error) {
	if rest, inS3 := strings.CutPrefix(place, s3Scheme); inS3 {
		login.Bucket, login.Prefix, _ = strings.Cut(rest, "/")
		return api.Bucket{S3: &login}, nil
	}
	folder, err := openFolder(cmp.Or(place, inData), owner)
	if err != nil || place != "" || owner == 0 {
		return api.Bucket{Folder: folder}, err
	}
	// A restored copy belongs to root. A folder that a link leads to is the operator's, as one that a flag names is.
	info, err := os.Lstat(inData)
	if err == nil && info.IsDir() && info.Sys().(*syscall.Stat_t).Uid != owner {
		err = ownership.Give(folder, int(owner), int(owner))
	}
	return api.Bucket{Folder: folder}, err
}

// noteMove keeps a backup from taking for the bucket a folder that an earlier start has left in the data folder.
func noteMove(place, data, name string) error {
	inData := filepath.Join(data, name)
	left, _ := os.Stat(inData)
	named, _ := os.Stat(place)
	mark := inData + api.MovedSuffix
	_, unmarked := os.Lstat(mark)
	switch moved := place != "" && left != nil && !os.SameFile(left, named); {
	case moved && unmarked != nil:
		return os.WriteFile(mark, nil, 0o600)
	case !moved && unmarked == nil:
		return os.Remove(mark)
	}
	return nil
}

// openFolder makes a missing folder for owner alone, and leaves one that exists as it is. The result is named by its real path.
func openFolder(path string, owner uint32) (*os.Root, error) {
	err := os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o711)
	if err == nil {
		err = os.Mkdir(path, 0o700)
	}
	if err == nil && owner != 0 {
		err = os.Lchown(path, int(owner), int(owner))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if path, err = filepath.Abs(path); err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(path)
}
