package blob

import (
	"context"
	"errors"
	"io"
	"net/url"
	"path"
	"strings"
	"time"

	cloud "gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"
)

const contentType = "application/octet-stream"

type s3 struct {
	bucket *cloud.Bucket
	name   string
}

// openS3 takes the URL's path, or gocloud's prefix parameter, as a folder
// within the bucket.
func openS3(ctx context.Context, u *url.URL) (backend, error) {
	if u.Host == "" {
		return nil, errors.New("the URL names no bucket: use s3://bucket")
	}
	query := u.Query()
	prefix := strings.Trim(path.Join(u.Path, query.Get("prefix")), "/")
	query.Del("prefix")
	// Get checks the hash itself, and the SDK's own check writes to stderr.
	query.Set("response_checksum_validation", "when_required")
	bucket, err := new(s3blob.URLOpener).OpenBucketURL(ctx, &url.URL{Scheme: "s3", Host: u.Host, RawQuery: query.Encode()})
	if err != nil {
		return nil, err
	}
	if prefix != "" {
		bucket = cloud.PrefixedBucket(bucket, prefix+"/")
	}
	return s3{bucket: bucket, name: "s3://" + path.Join(u.Host, prefix)}, nil
}

func (s s3) String() string { return s.name }
func (s s3) close() error   { return s.bucket.Close() }

func (s s3) read(ctx context.Context, key string) ([]byte, error) {
	return s.bucket.ReadAll(ctx, key)
}

func (s s3) write(ctx context.Context, key string, data []byte) error {
	return s.bucket.WriteAll(ctx, key, data, &cloud.WriterOptions{ContentType: contentType})
}

func (s s3) create(ctx context.Context, key string, data []byte) error {
	err := s.bucket.WriteAll(ctx, key, data, &cloud.WriterOptions{ContentType: contentType, IfNotExist: true})
	if gcerrors.Code(err) == gcerrors.FailedPrecondition {
		return ErrExists
	}
	return err
}

func (s s3) list(ctx context.Context, below string) ([]object, error) {
	var found []object
	for objects := s.bucket.List(&cloud.ListOptions{Prefix: below}); ; {
		o, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil {
			return nil, err
		}
		found = append(found, object{o.Key, o.Size, o.ModTime})
	}
}

func (s s3) remove(ctx context.Context, key string) error { return s.bucket.Delete(ctx, key) }

func (s s3) removeIfOlder(ctx context.Context, key string, than time.Time) (bool, error) {
	if now, err := s.bucket.Attributes(ctx, key); err != nil || !now.ModTime.Before(than) {
		return false, err
	}
	return true, s.remove(ctx, key)
}
