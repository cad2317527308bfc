package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollwatch/rollwatch/pkg/deploy"
	"github.com/rollwatch/rollwatch/pkg/plan"
	"github.com/rollwatch/rollwatch/pkg/report"
)

func (a *app) runCommand() *cobra.Command {
	var task plan.Task
	var arguments, variables string
	cmd := &cobra.Command{
		Use:               "run [NAMESPACE CONTEXT] --template NAME",
		Short:             "Run a one-off pod from a PodTemplate, and stream its log",
		Example:           `  rollwatch run -n shop --template task --command rake --arguments db:migrate --env-vars A=1,B=2`,
		Args:              namespaceAndContext,
		ValidArgsFunction: a.completePositionals,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if task.Template == "" {
				return errors.New("name the PodTemplate with --template")
			}
			task.Arguments = strings.Fields(arguments)
			if task.Env, err = parseVariables(variables); err != nil {
				return err
			}
			if err := a.prepare(cmd, args); err != nil {
				return err
			}
			return a.start(func(o deploy.Options) report.Finished { return deploy.Run(cmd.Context(), o, task) })
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&task.Template, "template", "f", "", "`name` of a PodTemplate in the cluster, with a container named task-runner")
	listFlag(flags, &task.Command, "command", "", nil, "`words` that replace the container's command")
	flags.StringVar(&arguments, "arguments", "", "replaces the container's arguments; split on spaces")
	flags.StringVar(&variables, "env-vars", "", "`variables` to add, as A=1,B=2")
	a.addVerifyFlag(flags)
	a.addRunFlags(flags)
	return cmd
}

func parseVariables(list string) ([]corev1.EnvVar, error) {
	var variables []corev1.EnvVar
	for i, pair := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(pair, "=")
		if name == "" {
			return nil, fmt.Errorf("--env-vars: variable %d has no name", i+1)
		}
		variables = append(variables, corev1.EnvVar{Name: name, Value: value})
	}
	return variables, nil
}
