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

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/giturl"
)

// patience is how long a command waits for the server, or for a worker, to answer.
const patience = 5 * time.Second

// connect reaches the server that Temporal's own variables and profiles name.
func connect(ctx context.Context, profile string, logs slog.Handler) (client.Client, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{ConfigFileProfile: profile})
	if err != nil {
		return nil, &engine.InvalidError{Err: fmt.Errorf("read Temporal's settings: %w", err)}
	}
	options.Logger = log.NewStructuredLogger(slog.New(logs))
	address, namespace := cmp.Or(options.HostPort, client.DefaultHostPort), cmp.Or(options.Namespace, client.DefaultNamespace)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c, err := client.DialContext(ctx, options)
	if _, denied := errors.AsType[*serviceerror.PermissionDenied](err); denied {
		return nil, fmt.Errorf("the Temporal server at %s refuses these credentials: %w\ncheck TEMPORAL_API_KEY, or the TLS settings", address, err)
	} else if err != nil {
		return nil, fmt.Errorf("no Temporal server answers at %s: %w\nstart one with `temporal server start-dev`, or set TEMPORAL_ADDRESS", address, err)
	}
	// Any other error may only mean that this role cannot look at namespaces.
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
	host, repo := "", remote
	if u, ok := giturl.Parse(remote); ok {
		host, repo = u.Hostname(), u.Path
	} else if !filepath.IsAbs(remote) {
		repo = filepath.Join(root, remote)
	}
	return strings.ToLower(host) + strings.TrimSuffix(strings.TrimSuffix(path.Clean("/"+repo), ".git"), "/")
}

// key names a repository in task queues, workflow IDs and folders.
func key(location string) string {
	sum := sha256.Sum256([]byte(location))
	return fmt.Sprintf("%.60s-%x", path.Base(location), sum[:6])
}

// taskQueue is one repository's, so that a worker is only offered what it serves.
func taskQueue(queue, location string) string { return queue + "/" + key(location) }

// workflowID allows one run of a lump at a time, whatever its queue.
func workflowID(location, lump string) string { return "lump/" + key(location) + "/" + lump }

// ping reports whether a worker is alive. The server's own list of workers keeps
// a dead one for minutes.
func ping(ctx context.Context, c client.Client, queue string) (bool, error) {
	run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: "lump-ping/" + rand.Text(), TaskQueue: queue, WorkflowExecutionTimeout: patience}, pingType)
	if err != nil {
		return false, err
	}
	if err = run.Get(ctx, nil); temporal.IsTimeoutError(err) {
		return false, nil
	}
	return err == nil, err
}

// view is a run as the server sees it at one moment.
type view struct {
	state
	running bool
	// runID is the current history's, and firstRunID that of the run's first.
	runID, firstRunID string
	// branches are those that are queued or running.
	branches []pendingBranch
	// undigested is when the oldest news that the state lacks arrived, if there is any.
	undigested time.Time
}

type pendingBranch struct {
	assignment
	report
	// worker is "" while the branch is queued.
	worker  string
	attempt int
}

// describe returns the latest run with a workflow ID, or nil if there was none.
func describe(ctx context.Context, c client.Client, id string) (*view, error) {
	description, err := c.DescribeWorkflow(ctx, id, "")
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("ask the Temporal server: %w", err)
	}
	answer := description.RawResponse
	info, data := answer.GetWorkflowExecutionInfo(), converter.GetDefaultDataConverter()
	v := &view{running: info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING, runID: info.GetExecution().GetRunId(), firstRunID: info.GetFirstRunId()}
	if err := data.FromPayload(info.GetMemo().GetFields()[stateMemo], &v.state); err != nil {
		return nil, fmt.Errorf("the workflow %s is not lump-fleet's: %w", id, err)
	}
	if task := answer.GetPendingWorkflowTask(); task != nil {
		v.undigested = task.GetScheduledTime().AsTime()
	}
	for _, activity := range answer.GetPendingActivities() {
		if activity.GetActivityType().GetName() != branchActivity {
			continue
		}
		b := pendingBranch{assignment: assignment{Lump: v.Lump, Run: v.Run}, attempt: int(activity.GetAttempt())}
		_, err := fmt.Sscanf(activity.GetActivityId(), "%d-%d", &b.Round, &b.Index)
		if err := cmp.Or(err, data.FromPayloads(activity.GetHeartbeatDetails(), &b.report)); err != nil {
			return nil, err
		}
		if activity.GetState() != enumspb.PENDING_ACTIVITY_STATE_SCHEDULED {
			b.worker = activity.GetLastWorkerIdentity()
		}
		v.branches = append(v.branches, b)
	}
	return v, nil
}

// sleep reports whether the time has passed with ctx still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
