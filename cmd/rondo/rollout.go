package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func newRolloutCommand(g *globalOptions) *cobra.Command {
	return newParentCommand("rollout", "Compare, promote and roll back the versions of workers",
		newRolloutListCommand(g),
		newRolloutActionCommand(g, model.RolloutCanary, "Send a percentage of the tasks to a version",
			"It can be run before the version is deployed, so that its workers never get more than their share."),
		newRolloutActionCommand(g, model.RolloutPromote, "Send all new tasks to a version",
			"The other versions keep their durable tasks, and take over only while this one has no worker."),
		newRolloutActionCommand(g, model.RolloutRollback, "Stop sending tasks to a version",
			"The previous version becomes active again, with the settings, jobs and triggers that it had declared."),
	)
}

func newRolloutListCommand(g *globalOptions) *cobra.Command {
	return &cobra.Command{
		Use: "list [FUNCTION]", Short: "List the versions with their failure rates, and whether they are still needed",
		Args: acceptArgs(0, 1),
		RunE: g.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			page, err := api.NewVersionClient(client).ListVersions(ctx, append(args, "")[0])
			if err != nil {
				return err
			}
			return g.printVersions(page.Items)
		}),
	}
}

func newRolloutActionCommand(g *globalOptions, action model.RolloutAction, short, details string) *cobra.Command {
	rollout, usage := model.Rollout{Action: action}, string(action)+" VERSION {FUNCTION... | --all}"
	cmd := &cobra.Command{Use: usage, Short: short, Long: short + ".\n\n" + details}
	cmd.Flags().BoolVar(&rollout.All, "all", false, "change every function that has the version")
	if action == model.RolloutCanary {
		cmd.Use += " --percent N"
		rollout.Percent = cmd.Flags().Int("percent", 0, "the share of the tasks, from 0 to 100")
	}
	cmd.RunE = g.withClient(func(ctx context.Context, client *api.Client, args []string) error {
		if len(args) == 0 || rollout.All == (len(args) > 1) {
			return fmt.Errorf("a version and either functions or --all are required; usage: %s", cmd.UseLine())
		}
		if rollout.Percent != nil && !cmd.Flags().Changed("percent") {
			return errors.New("--percent is required: the share of the tasks, from 0 to 100")
		}
		rollout.Version, rollout.Functions = args[0], args[1:]
		page, err := api.NewVersionClient(client).ApplyRollout(ctx, rollout)
		if err != nil {
			return err
		}
		for _, function := range listStalledFunctions(page.Items) {
			g.printNotice("Warning: the tasks of %s wait, because all of its workers have a rolled-back version.", function)
		}
		return g.printVersions(page.Items)
	})
	return cmd
}

// listStalledFunctions returns the functions that have workers, all of which have been rolled back.
func listStalledFunctions(versions []api.FunctionVersion) (functions []string) {
	isServed := map[string]bool{}
	for _, v := range versions {
		if v.Workers > 0 && v.State == model.VersionRolledBack {
			functions = append(functions, v.Function)
		} else if v.Workers > 0 {
			isServed[v.Function] = true
		}
	}
	return slices.DeleteFunc(slices.Compact(functions), func(name string) bool { return isServed[name] })
}

func (p *printer) printVersions(versions []api.FunctionVersion) error {
	header := []string{
		"FUNCTION", "VERSION", "STATE", "WORKERS", "RUNNING", "DURABLE", "NEEDED", "ATTEMPTS", "FAILED", "UNDECODABLE",
	}
	return p.printTable(versions, header, func(v api.FunctionVersion) []string {
		return []string{
			v.Function, v.Version, v.DescribeState(), strconv.Itoa(v.Workers), strconv.Itoa(v.Running),
			strconv.Itoa(v.DurableTasks), strconv.FormatBool(v.Needed), strconv.FormatInt(v.Attempts, 10),
			v.DescribeFailureRate(), strconv.FormatInt(v.Undecodable, 10),
		}
	})
}
