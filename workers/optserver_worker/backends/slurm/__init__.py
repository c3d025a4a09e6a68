"""One Slurm job for each evaluation. Worker and job speak only through a folder on a disk that they share."""
