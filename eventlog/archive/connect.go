package archive

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const bucketScheme = "s3://"

// IsBucket reports whether a location is in a bucket.
func IsBucket(location string) bool { return strings.HasPrefix(location, bucketScheme) }

// connect takes the endpoint, the region and the credentials from the variables that AWS's own tools read. It makes no request to the bucket.
func connect(location string) (*bucket, error) {
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, bucketScheme), "/")
	// The name is not quoted, since it may be a misplaced secret.
	if strings.Contains(location, "@") || s3utils.CheckValidBucketName(name) != nil {
		return nil, errors.WithHint(errors.New("want s3://BUCKET/PREFIX, with a valid name for the bucket"),
			"The endpoint goes in $AWS_ENDPOINT_URL, and the credentials in $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY.")
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("$AWS_ENDPOINT_URL_S3 or $AWS_ENDPOINT_URL must be http://HOST:PORT or https://HOST")
	}
	provider := credentialsFor(os.Getenv)
	signer := credentials.New(provider)
	// A service that hands out credentials may be down for a while, but a missing variable or file is a mistake to report now.
	if _, remote := provider.(*credentials.IAM); !remote {
		value, err := signer.GetWithContext(nil)
		if err != nil || value.AccessKeyID == "" || value.SecretAccessKey == "" {
			return nil, errors.WithHint(errors.Join(errors.Newf("there are no credentials for %s", location), err),
				"Set $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, or $AWS_PROFILE. For an EC2 instance's role, set AWS_EC2_METADATA_DISABLED=false.")
		}
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: signer, Secure: secure, Transport: transport, MaxRetries: triesPerRequest,
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	if err != nil {
		return nil, errors.Wrapf(err, "the S3 endpoint %s", endpoint.Host)
	}
	prefix = strings.Trim(prefix, "/")
	if prefix != "" {
		prefix += "/"
	}
	return &bucket{client: client, transport: transport, name: name, prefix: prefix}, nil
}

// credentialsFor chooses one source of credentials. Unlike AWS's tools, it never falls back on the instance's metadata
// service unasked: outside EC2, that address belongs to someone else or hangs.
func credentialsFor(getenv func(string) string) credentials.Provider {
	switch {
	case getenv("AWS_ACCESS_KEY_ID") != "":
		return &credentials.EnvAWS{}
	case getenv("AWS_PROFILE") != "":
		return &credentials.FileAWSCredentials{}
	case getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		return &credentials.IAM{Endpoint: getenv("AWS_ENDPOINT_URL_STS")}
	case getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "" || getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "":
		return &credentials.IAM{}
	case strings.EqualFold(getenv("AWS_EC2_METADATA_DISABLED"), "false"):
		return &credentials.IAM{Endpoint: getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")}
	default:
		return &credentials.FileAWSCredentials{}
	}
}
