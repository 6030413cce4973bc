package bucket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const (
	// partBytes is what one Put holds in memory. S3 takes 10,000 parts.
	partBytes = 8 << 20
	// answerPatience is how long S3 may be silent after a request.
	answerPatience = 30 * time.Second
	// renewAhead is how long before a role's key ends that EC2 has the next one.
	renewAhead = 5 * time.Minute
)

// S3Config names a place in S3.
type S3Config struct {
	Bucket string
	// Prefix, if set, is a folder in the bucket.
	Prefix string
	// Endpoint is the URL of a server other than Amazon's.
	Endpoint string
	// Region defaults to us-east-1.
	Region                       string
	AccessKeyID, SecretAccessKey string
	// InstanceRole takes the place of that key with the role of the EC2 machine.
	InstanceRole bool
}

func (c S3Config) credentials() aws.CredentialsProvider {
	if !c.InstanceRole {
		return aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: c.AccessKeyID, SecretAccessKey: c.SecretAccessKey}, nil
		})
	}
	role := ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = imds.New(imds.Options{EnableFallback: aws.FalseTernary}) })
	return aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewAhead })
}

// S3 is a bucket in Amazon's S3, or in a server with the same API.
type S3 struct {
	client *s3.Client
	bucket *string
	prefix string
	// seen is when Tidy first saw each upload, since not every server says when one began.
	seen map[string]time.Time
}

// NewS3 fails unless the bucket exists and takes the credentials.
func NewS3(ctx context.Context, config S3Config) (*S3, error) {
	options := s3.Options{
		Region:      cmp.Or(config.Region, "us-east-1"),
		Credentials: config.credentials(),
		HTTPClient:  awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = answerPatience }),
		// Not every server takes the SDK's checksums, and callers check a hash of their own.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	}
	if config.Endpoint != "" {
		options.BaseEndpoint, options.UsePathStyle = &config.Endpoint, true
	}
	b := &S3{client: s3.New(options), bucket: &config.Bucket}
	if prefix := strings.Trim(config.Prefix, "/"); prefix != "" {
		b.prefix = prefix + "/"
	}
	if _, err := b.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: b.bucket}); err != nil {
		return nil, fmt.Errorf("s3://%s: %w; check that it exists, and the endpoint, region and credentials", config.Bucket, err)
	}
	return b, nil
}

func (b *S3) key(name string) *string { return new(b.prefix + name) }

func (b *S3) Put(ctx context.Context, name string, content io.Reader) error {
	var part bytes.Buffer
	// next reads a part, and reports whether content has ended.
	next := func() (last bool, err error) {
		part.Reset()
		n, err := part.ReadFrom(io.LimitReader(content, partBytes))
		return n < partBytes, err
	}
	last, err := next()
	if err != nil {
		return err
	}
	// Whoever serves the bucket must not let a browser render what a sandbox wrote.
	key, kind := b.key(name), new("application/octet-stream")
	if last {
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: b.bucket, Key: key, ContentType: kind, Body: bytes.NewReader(part.Bytes())})
		return err
	}
	upload, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: b.bucket, Key: key, ContentType: kind})
	if err != nil {
		return err
	}
	var sent types.CompletedMultipartUpload
	for err == nil && part.Len() > 0 {
		number := new(int32(len(sent.Parts) + 1))
		var stored *s3.UploadPartOutput
		stored, err = b.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: b.bucket, Key: key, UploadId: upload.UploadId, PartNumber: number, Body: bytes.NewReader(part.Bytes()),
		})
		if err != nil {
			break
		}
		if sent.Parts = append(sent.Parts, types.CompletedPart{PartNumber: number, ETag: stored.ETag}); last {
			break
		}
		last, err = next()
	}
	if err == nil {
		_, err = b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: b.bucket, Key: key, UploadId: upload.UploadId, MultipartUpload: &sent,
		})
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = b.abort(ctx, key, upload.UploadId) // Tidy repeats it.
	}
	return err
}

func (b *S3) abort(ctx context.Context, key, uploadID *string) error {
	_, err := b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: b.bucket, Key: key, UploadId: uploadID})
	return err
}

func (b *S3) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.bucket, Key: b.key(name)})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	return object.Body, nil
}

func (b *S3) Delete(ctx context.Context, name string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.bucket, Key: b.key(name)})
	return err
}

func (b *S3) Tidy(ctx context.Context, before time.Time) error {
	pages := s3.NewListMultipartUploadsPaginator(b.client, &s3.ListMultipartUploadsInput{Bucket: b.bucket, Prefix: &b.prefix})
	seen := map[string]time.Time{}
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, upload := range page.Uploads {
			id := aws.ToString(upload.UploadId)
			if seen[id] = cmp.Or(aws.ToTime(upload.Initiated), b.seen[id], time.Now()); seen[id].Before(before) {
				if err := b.abort(ctx, upload.Key, upload.UploadId); err != nil {
					return err
				}
			}
		}
	}
	b.seen = seen
	return nil
}
