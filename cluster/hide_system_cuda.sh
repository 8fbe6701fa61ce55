# Source this in bash before starting Ray. torch brings its own CUDA libraries, but a folder on LD_LIBRARY_PATH comes
# before them, and AWS's images and Slurm's cuda modules put another version there. The driver's folder stays.
without_cuda_folders() {
  local folder kept='' IFS=:
  for folder in $1; do
    if [ -z "$(find -H "$folder" -maxdepth 1 \( -name 'libcudnn*' -o -name 'libcublas*' -o -name 'libcudart*' \
      -o -name 'libcupti*' -o -name 'libnccl.so*' -o -name 'libnvJitLink*' \) 2>/dev/null)" ]; then
      kept=${kept:+$kept:}$folder
    fi
  done
  echo "$kept"
}
LD_LIBRARY_PATH=$(without_cuda_folders "${LD_LIBRARY_PATH:-}")
