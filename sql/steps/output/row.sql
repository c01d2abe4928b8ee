SELECT $cells
