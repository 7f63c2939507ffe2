package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
)

func fileCommand(a *app) *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "file",
		Short: "Read and write a sandbox's files",
		Long: `Reads and writes a sandbox's files, whoever holds the turn. A PATH is relative to
the workspace, or under /workspace or the sandbox's own /tmp, and cannot lead out
of those.`,
		Example: "  baton file ls api\n  echo done | baton file put api notes/status.txt",
	}, filePut(a), fileGet(a), fileList(a), fileRemove(a), fileMove(a))
}

func filePut(a *app) *cobra.Command {
	return withResult(&cobra.Command{
		Use:     "put NAME PATH",
		Short:   "Replace a file with standard input, atomically",
		Example: "  baton file put api notes/plan.md < plan.md",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.client.PutFile(cmd.Context(), args[0], args[1], os.Stdin)
		},
	}, fileResult)
}

func fileGet(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "get NAME PATH",
		Short:   "Write a file to standard output",
		Example: "  baton file get api /tmp/build.log | tail",
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := a.client.GetFile(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			defer file.Close()
			if _, err := io.Copy(os.Stdout, file); err != nil {
				return fmt.Errorf("%s was cut short: %w", args[1], err)
			}
			return nil
		},
	}
}

func fileList(a *app) *cobra.Command {
	var long bool
	cmd := withJSON(&cobra.Command{
		Use:     "ls NAME [PATH]",
		Short:   "List a folder",
		Example: "  baton file ls api\n  baton file ls api src --long",
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := a.client.ListFiles(cmd.Context(), args[0], argOr(args, 1, "."))
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printJSON(files)
			}
			rows := make([][]string, len(files))
			for i, file := range files {
				if file.Kind == control.KindFolder {
					file.Name += "/"
				}
				rows[i] = []string{file.Name}
				if long {
					if file.Kind == control.KindLink {
						file.Name += " -> " + file.Target
					}
					rows[i] = []string{file.Mode, fmt.Sprint(file.Size), file.ModifiedAt.Local().Format(time.DateTime), file.Name}
				}
			}
			return printTable(rows)
		},
	})
	cmd.Flags().BoolVarP(&long, "long", "l", false, "also print mode, size and time")
	return cmd
}

func fileRemove(a *app) *cobra.Command {
	var opts control.RemoveFileOptions
	cmd := withResult(&cobra.Command{
		Use:     "rm NAME PATH",
		Short:   "Delete a file or a folder",
		Example: "  baton file rm api notes/plan.md\n  baton file rm api build --recursive",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.client.RemoveFile(cmd.Context(), args[0], args[1], opts)
		},
	}, fileResult)
	cmd.Flags().BoolVarP(&opts.Recursive, "recursive", "r", false, "delete a folder with all that is in it")
	return cmd
}

func fileMove(a *app) *cobra.Command {
	return withResult(&cobra.Command{
		Use:     "mv NAME PATH TO",
		Short:   "Rename a file or a folder, replacing a file at TO",
		Example: "  baton file mv api plan.md notes/plan.md",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.client.MoveFile(cmd.Context(), args[0], args[1], args[2])
		},
	}, fileResult)
}
