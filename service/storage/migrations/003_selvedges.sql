-- The pixels beside each edge that were searched only for holes; 0 where the edge was out of view, NULL if not known.
ALTER TABLE stretches ADD COLUMN left_selvedge_px INTEGER;
ALTER TABLE stretches ADD COLUMN right_selvedge_px INTEGER;
