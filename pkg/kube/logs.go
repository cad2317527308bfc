package kube

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// Logs opens a container's log. It tries only briefly, and counts no failure as an
// outage: a kubelet that does not answer says nothing about the rest of the cluster.
func (c *Client) Logs(ctx context.Context, namespace, pod string, options corev1.PodLogOptions) (io.ReadCloser, error) {
	query := url.Values{
		"container":  {options.Container},
		"follow":     {strconv.FormatBool(options.Follow)},
		"previous":   {strconv.FormatBool(options.Previous)},
		"timestamps": {strconv.FormatBool(options.Timestamps)},
	}
	if options.TailLines != nil {
		query.Set("tailLines", strconv.FormatInt(*options.TailLines, 10))
	}
	if options.LimitBytes != nil {
		query.Set("limitBytes", strconv.FormatInt(*options.LimitBytes, 10))
	}
	if options.SinceTime != nil {
		query.Set("sinceTime", options.SinceTime.UTC().Format("2006-01-02T15:04:05Z"))
	}
	r := request{method: http.MethodGet, path: Pods.At(namespace, pod).path() + "/log", query: query, accept: "*/*"}
	for attempt := 1; ; attempt++ {
		body, err := c.open(ctx, r)
		if err == nil || attempt == leastAttempts || !Transient(err) || Pause(ctx, retryPause(attempt, err)) != nil {
			return body, err
		}
	}
}
