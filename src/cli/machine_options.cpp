#include "cli/machine_options.h"

#include <charconv>
#include <thread>

#include "base/control_groups.h"
#include "base/parallel.h"
#include "store/disk_file.h"

namespace tsdf {
namespace fs = std::filesystem;
namespace {

std::optional<Shard> readShard(const OptionValues& options) {
  const std::optional<std::string> text = options.text("shard");
  if (!text) return std::nullopt;
  uint32_t index = 0;
  uint32_t count = 0;
  const char* end = text->data() + text->size();
  const auto [slash, error] = std::from_chars(text->data(), end, index);
  if (error != std::errc() || slash == end || *slash != '/' ||
      std::from_chars(slash + 1, end, count).ptr != end || index >= count) {
    options.refuse("shard", "I/N with I from 0 to N - 1. The first of four shards is 0/4");
  }
  return Shard{index, count};
}

Path checkpointFolder(const OptionValues& options, const Path& output, Communicator::Place place) {
  const std::string name = toText(output.filename());
  const std::string ending =
      concat(place.size > 1 ? concat(".", place.rank, "-of-", place.size) : "", ".checkpoint");
  Path beside = output.parent_path() / pathOf(name + ending);
  if (!options.has("scratch")) return beside;

  // The name includes a hash of the path, since outputs in different folders may have one name.
  const std::string whole = toText(fs::absolute(output).lexically_normal());
  const std::string mark = hashBytes(whole.data(), whole.size()).text().substr(0, 8);
  Path folder = readScratch(options, output) / pathOf(concat(name, "-", mark, ending));
  if (fs::exists(beside)) {
    throw InputError(concat(
        beside, ": with --scratch the checkpoint is elsewhere. To go on from this one, move it to ",
        folder, ". To start again, delete it."));
  }
  return folder;
}

}  // namespace

MemoryBudget readMemoryBudget(const OptionValues& options, size_t processes_on_machine) {
  const std::optional<size_t> bytes = options.bytes("memory", kLeastMemoryBytes);
  if (bytes && platform::residentMemoryBytes() == 0)
    throw ResourceError(
        "--memory cannot be kept, since this system does not say what a process uses. Mount "
        "/proc.");
  MemoryBudget memory =
      bytes ? MemoryBudget::ofProcess(*bytes) : MemoryBudget::ofWhatIsFree(processes_on_machine);
  // The processes share the machine's cores, unless a launcher has bound each to fewer.
  const size_t shared_cores =
      std::min<size_t>(std::thread::hardware_concurrency(), platform::coresInControlGroups());
  const size_t cores =
      std::min<size_t>(threadCount(), divideRoundingUp(shared_cores, processes_on_machine));
  memory.wantThreads(options.integer("threads", 1, 1024).value_or(cores));
  return memory;
}

Path readScratch(const OptionValues& options, const Path& output) {
  const std::optional<Path> scratch = options.path("scratch");
  if (scratch) requireScratchFolder(*scratch);
  return scratch.value_or(output.parent_path());
}

OptionGroup largeRunOptions() {
  return {
      "Large runs (the result is the same)",
      {{"gpu-memory", "SIZE", "the most GPU memory to use (default: most of what is free)"},
       kScratchOption,
       {"checkpoint", "SECONDS", "save progress this often; the same command then goes on from it"},
       {"shard", "I/N", "fuse share I, from 0, of N shares of the frames; `merge` adds them up"}}};
}

void readLargeRunOptions(const Arguments& arguments, const Path& output, Communicator::Place place,
                         FusionOptions& options) {
  const OptionValues& values = arguments.options;
  options.memory = arguments.memory;
  options.gpu_memory_bytes = values.bytes("gpu-memory", kLeastGpuMemoryBytes);
  options.scratch = readScratch(values, output);
  if (const auto interval_s = values.number("checkpoint", Sign::kNotNegative)) {
    options.checkpoint = checkpointFolder(values, output, place);
    options.checkpoint_interval_s = *interval_s;
  }
  options.shard = readShard(values);
  if (!options.shard) return;
  if (options.carve) {
    throw InputError(
        "--carve needs all frames in one run, so it cannot go with --shard. Leave out one of them; "
        "tsdf_fuse_mpi can share out a run that carves.");
  }
  if (!values.has("volume"))
    throw InputError("--shard makes one part of a volume, for `merge`. Add --volume FILE.");
}

}  // namespace tsdf
