#include "base/file.h"
#include "base/stopping.h"
#include "cli/grid_output.h"
#include "formats/geometry/grid_file.h"
#include "formats/text/junit.h"
#include "options/analysis_options.h"
#include "regression/difference_file.h"
#include "regression/field_file.h"

namespace tsdf {
namespace {

void reportDifferenceFile(const Path& path, const Verdict& verdict, const Arguments& arguments,
                          Report& report, Console& console) {
  if (isGridPath(path) && verdict.result.in_both > 0) {
    writeDenseField(path, differenceOf(verdict.a, verdict.b, verdict.options), "difference",
                    arguments, report, console);
  } else if (writeDifference(path, verdict, kDefaultMaxVoxels, arguments.memory,
                             console.observer())) {
    report.line("diff", concat(path, ": ", differenceLegend(verdict)));
    report.setPath("diff", path);
  }
}

ExitStatus runCompare(const Arguments& arguments, Console& console) {
  const Stopwatch watch;
  const OptionValues& options = arguments.options;
  const ComparisonOptions limits = readComparisonOptions(options);
  const Path diff = options.path("diff").value_or(Path());
  const Path junit = options.path("junit").value_or(Path());
  std::vector<Output> outputs{junitOutput(junit)};
  if (!diff.empty()) outputs.push_back(differenceOutput(diff));
  checkOutputs(outputs, arguments.inputs());

  const MemoryBudget memory =
      arguments.memory.followedBy(mostBytesToCompare(arguments.paths, diff));
  Field a = openField(arguments.paths[0], memory);
  Field b = openField(arguments.paths[1], memory);
  const Verdict verdict = judge(std::move(a), std::move(b), limits, memory, asFlag);
  const Comparison& result = verdict.result;
  Report report;
  reportVerdict(verdict, report);
  FirstFailure failure;
  if (!diff.empty())
    failure.attempt([&] { reportDifferenceFile(diff, verdict, arguments, report, console); });
  for (const std::string& cause : result.causes)
    report.line(&cause == result.causes.data() ? "A to B" : "", cause);
  report.line("result", concat(result.passed ? "" : "different: ", verdictText(result)));
  if (!junit.empty()) {
    const TestCase test{
        concat(arguments.paths[0], " against ", arguments.paths[1]), watch.seconds(),
        result.passed ? "" : withCauses(result.failure, result.causes), report.text()};
    writeFile(junit, junitReport("tsdf_fuse.compare", {&test, 1}));
  }
  failure.rethrow();
  console.print(report);
  return result.passed ? kDone : kComparisonFailed;
}

}  // namespace

Command compareCommand() {
  return {"compare",
          "A B [options]",
          "Compare two volumes or grids, and say why they differ. The exit status is then 1.",
          "  tsdf_fuse compare new.tsdf reference.tsdf\n"
          "  tsdf_fuse compare new.tsdf reference.tsdf --tolerance 0.001 --diff diff.png\n"
          "  tsdf_fuse compare new.tsdf tsdf.bin --tolerance 0.01 --max-over 0.05 "
          "--max-unmatched 0.3\n",
          2,
          2,
          {limitOptions(),
           {"Output",
            {{"diff", "FILE",
              "a picture or a mesh coloured by the difference, or A - B as .vti or .npz"},
             {"junit", "FILE", "the result as JUnit XML"},
             kMaxVoxelsOption}}},
          runCompare};
}

}  // namespace tsdf
