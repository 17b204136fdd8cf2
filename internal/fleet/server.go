package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	sdkclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"

	"github.com/lump/lump/internal/giturl"
)

// rpcTimeout is how long a command waits for the server, or for a worker, to answer.
const rpcTimeout = 5 * time.Second

// connect reaches the server that Temporal's own variables and profiles name.
func connect(ctx context.Context, profile string, logs slog.Handler) (sdkclient.Client, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{ConfigFileProfile: profile})
	if err != nil {
		return nil, invalidf("read Temporal's settings: %w", err)
	}
	options.Logger = log.NewStructuredLogger(slog.New(logs))
	address := cmp.Or(options.HostPort, sdkclient.DefaultHostPort)
	namespace := cmp.Or(options.Namespace, sdkclient.DefaultNamespace)
	ctx, cancel := context.WithTimeout(ctx, rpcTimeout)
	defer cancel()
	c, err := sdkclient.DialContext(ctx, options)
	if _, denied := errors.AsType[*serviceerror.PermissionDenied](err); denied {
		return nil, fmt.Errorf("the Temporal server at %s refuses these credentials: %w\ncheck TEMPORAL_API_KEY, or the TLS settings", address, err)
	}
	if err != nil {
		return nil, fmt.Errorf("no Temporal server answers at %s: %w\nstart one with `temporal server start-dev`, or set TEMPORAL_ADDRESS", address, err)
	}
	// Some roles may run workflows and not look at namespaces, so only the answer
	// that there is none counts as an error.
	_, err = c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: namespace})
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		c.Close()
		return nil, fmt.Errorf("the Temporal server at %s has no namespace %q; create it, or set TEMPORAL_NAMESPACE", address, namespace)
	}
	return c, nil
}

// locate returns what the ways to spell a repository's URL have in common: its
// host and path, with no credentials. A relative path starts at root.
func locate(remote, root string) string {
	host := ""
	repo := remote
	if u, ok := giturl.Parse(remote); ok {
		host = u.Hostname()
		repo = u.Path
	} else if !filepath.IsAbs(remote) {
		repo = filepath.Join(root, remote)
	}
	return strings.ToLower(host) + strings.TrimSuffix(strings.TrimSuffix(path.Clean("/"+repo), ".git"), "/")
}

// repoKey names a repository in task queues, workflow IDs and folders.
func repoKey(location string) string {
	sum := sha256.Sum256([]byte(location))
	return fmt.Sprintf("%.60s-%x", path.Base(location), sum[:6])
}

// taskQueue is one repository's, so that a worker is only offered what it serves.
func taskQueue(queue, location string) string { return queue + "/" + repoKey(location) }

// workflowID allows one run of a lump at a time, whatever its queue.
func workflowID(location, lump string) string { return "lump/" + repoKey(location) + "/" + lump }

// ping reports whether a worker is alive. The server's own list of workers keeps
// a dead one for minutes.
func ping(ctx context.Context, c sdkclient.Client, queue string) (bool, error) {
	run, err := c.ExecuteWorkflow(ctx, sdkclient.StartWorkflowOptions{ID: "lump-ping/" + rand.Text(), TaskQueue: queue, WorkflowExecutionTimeout: rpcTimeout}, pingType)
	if err != nil {
		return false, err
	}
	err = run.Get(ctx, nil)
	if temporal.IsTimeoutError(err) {
		return false, nil
	}
	return err == nil, err
}
