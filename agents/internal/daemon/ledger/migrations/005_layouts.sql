-- The pane's place in the split that a workbench opens with, from 1, or 0 if it is only a tab.
ALTER TABLE panes ADD COLUMN tile INTEGER NOT NULL DEFAULT 0;
ALTER TABLE panes ADD COLUMN is_current INTEGER NOT NULL DEFAULT 0;
