#include "api/volume_state.h"
#include "base/file.h"
#include "base/stopping.h"
#include "io/geometry/grid_file.h"
#include "io/text/junit.h"
#include "pipeline/calls/shared_steps.h"
#include "pipeline/reporting.h"
#include "pipeline/suites/difference_file.h"
#include "volume/blocks/stream_adapters.h"

namespace tsdf {
namespace {

using FieldUse = std::function<void(Field, Field, const MemoryBudget&)>;

/// Runs `use` on both sides' fields, while neither volume can change.
void withFields(const VolumeOrFile& a, const VolumeOrFile& b, const Path& diff, Call& call,
                const FieldUse& use) {
  std::vector<Path> files{a.file, b.file};
  std::erase(files, Path());
  const MemoryBudget memory =
      files.size() == 2 ? call.memory.followedBy(mostBytesToCompare(files, diff)) : call.memory;
  if (files.empty()) {
    VolumeState::withBoth(*a.value, &VolumeState::read, *b.value, [&](Map& map_a, Map& map_b) {
      use(fieldOf(map_a), fieldOf(map_b), memory);
    });
  } else if (a.value != nullptr) {
    call.withMap(a, [&](Map& map) { use(fieldOf(map), openField(b.file, memory), memory); });
  } else if (b.value != nullptr) {
    call.withMap(b, [&](Map& map) { use(openField(a.file, memory), fieldOf(map), memory); });
  } else {
    Field first = openField(a.file, memory);
    use(std::move(first), openField(b.file, memory), memory);
  }
}

void writeDifferenceFile(const Verdict& verdict, const CompareOptions& options, Call& call) {
  const Path& path = options.diff;
  if (isGridPath(path) && verdict.result.in_both == 0) {
    call.warn(concat(path, ": not written, since no voxel is in both."));
  } else if (isGridPath(path)) {
    const DenseGrid grid = denseGridOf(differenceOf(verdict.a, verdict.b, verdict.options),
                                       boundsOf(options.limits.bounds), options.max_voxels,
                                       call.memory, concat(path, ": not written"));
    writeAndReportGrid(path, grid, "difference", call);
  } else if (writeDifference(path, verdict, call.memory, call.observer)) {
    call.report.line("diff", concat(path, ": ", differenceLegend(verdict)));
    call.report.setPath("diff", path);
  }
}

Comparison compareAndReport(const VolumeOrFile& a, const VolumeOrFile& b,
                            const CompareOptions& options, Call& call) {
  const Stopwatch watch;
  std::vector<Output> outputs{junitOutput(options.junit)};
  if (!options.diff.empty()) outputs.push_back(differenceOutput(options.diff));
  checkOutputs(outputs, inputsOf(options, {a.file, b.file}));

  call.begin("comparing");
  Report& report = call.report;
  Comparison result;
  FirstFailure failure;
  withFields(a, b, options.diff, call, [&](Field first, Field second, const MemoryBudget& memory) {
    // The two are read side by side, so one tells how far both are.
    if (first.most_blocks > 0 && b.value == nullptr) {
      first.blocks = [&call, blocks = first.blocks, total = first.most_blocks] {
        return counted(blocks(), call.observer.count("comparing", total));
      };
    }
    const Verdict verdict =
        judge(std::move(first), std::move(second), options.limits, memory, call.wording);
    result = verdict.result;
    reportVerdict(verdict, report);
    if (!options.diff.empty())
      failure.attempt([&] { writeDifferenceFile(verdict, options, call); });
  });
  for (const std::string& cause : result.causes)
    report.line(&cause == result.causes.data() ? "A to B" : "", cause);
  report.line("result", concat(result.passed ? "" : "different: ", verdictText(result)));
  if (!options.junit.empty()) {
    const auto name_of = [](const VolumeOrFile& side) {
      return side.value != nullptr ? "a volume" : toText(side.file);
    };
    const TestCase test{concat(name_of(a), " against ", name_of(b)), watch.seconds(),
                        result.passed ? "" : withCauses(result.failure, result.causes),
                        report.text()};
    writeFile(options.junit, junitReport("tsdf_fuse.compare", {&test, 1}));
  }
  failure.rethrow();
  return result;
}

}  // namespace

ComparedVolumes compareVolumes(const VolumeOrFile& a, const VolumeOrFile& b, CompareOptions options,
                               const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    const Comparison result = compareAndReport(a, b, options, call);
    return ComparedVolumes{call.summary(result.passed ? RunStatus::kDone : RunStatus::kDifferent),
                           result};
  });
}

}  // namespace tsdf
