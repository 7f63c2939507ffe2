-- The number of the turn that a restore went back to, which may be 0. Until now only its description said so.
ALTER TABLE turns ADD COLUMN restores INTEGER;
UPDATE turns SET restores = CAST(substr(command, length('restore to turn ') + 1) AS INTEGER)
    WHERE kind = 'errand' AND command GLOB 'restore to turn [0-9]*';
