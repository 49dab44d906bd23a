#include "pipeline/suites/reference.h"

#include "analysis/comparison_pictures.h"
#include "api/volume_state.h"
#include "io/geometry/grid_file.h"
#include "io/image/jpeg_encoder.h"
#include "pipeline/reporting.h"
#include "pipeline/suites/difference_file.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

constexpr int kPagePictureWidth = 640;

SideNames sideNames() { return {"the reference", "the result"}; }

std::string asLimit(const Setting& setting) {
  return concat("`", setting.name, setting.name == "no-color" ? ": true" : "", "` under `limits`");
}

Digests digestsOf(Map& map) { return Digests::of(map.header(), map.summary()); }

}  // namespace

bool Reference::exists() const { return item_.digest || std::filesystem::exists(item_.reference); }

bool Reference::isVolume() const { return !item_.isByDigest() && isVolumeFile(item_.reference); }

Digests Reference::stored() const {
  if (item_.digest) return {*item_.digest};
  if (item_.isByDigest()) return readDigestFile(item_.reference);
  const VolumeFile file(item_.reference);
  return Digests::of(file.header(), summarize(*file.blocks(), file.header().settings));
}

KeptFigures Reference::figures() const {
  if (item_.isByDigest()) return stored().figures;
  if (!std::filesystem::exists(item_.figuresFile())) return {};
  const Digests beside = readDigestFile(item_.figuresFile());
  if (beside.distances == stored().distances) return beside.figures;
  call_.warn(Message(
      item_.figuresFile(),
      " is of another volume than the one beside it, so it is passed over. {accept} renews both"));
  return {};
}

bool Reference::judge(Map& map) {
  return item_.isByDigest() ? judgeByDigest(map) : judgeByField(map);
}

void Reference::adviseAccepting() {
  report_.advice.push_back(
      Message("If the change is meant, renew the reference with {accept}.").text(call_.wording));
}

bool Reference::judgeByDigest(Map& map) {
  const Digests wanted = stored();
  const Digests found = digestsOf(map);
  report_.comparison.line(
      "digest", concat("reference ", wanted.distances.text(), ", result ", found.distances.text()));
  const bool same_distances = wanted.distances == found.distances;
  if (same_distances && (!wanted.colors || !item_.limits.color || wanted.colors == found.colors)) {
    if (report_.passed()) report_.findings.emplace_back("equal");
    return true;
  }
  report_.fail(same_distances ? "only colours changed" : "the digest changed");
  if (wanted.provenance && found.provenance)
    report_.causes = causesOfDifference(*wanted.provenance, *found.provenance, true, sideNames());
  adviseAccepting();
  if (same_distances)
    report_.advice.push_back(concat("To ignore colours, set ", asLimit({"no-color"}), "."));
  if (!wanted.provenance)
    report_.advice.emplace_back(
        "To learn why a digest changes, name a .digest file as the `reference`.");
  return false;
}

bool Reference::judgeByField(Map& map) {
  // The result is taken to be as large as its reference.
  const MemoryBudget memory =
      call_.memory.followedBy(mostBytesToCompare(std::array{item_.reference, item_.reference}, {}));
  const Verdict verdict = tsdf::judge(openField(item_.reference, memory), fieldOf(map),
                                      item_.limits, memory, asLimit, sideNames());
  const Comparison& result = verdict.result;
  report_.comparison.line("sides",
                          concat("A is the reference ", item_.reference, ", and B the result"));
  reportVerdict(verdict, report_.comparison);
  report_.causes = result.causes;
  if (result.passed) {
    if (report_.passed()) report_.findings.push_back(verdictText(result));
    return result.equal;
  }
  report_.fail(result.failure);
  if (isVolume()) adviseAccepting();
  const ComparisonOptions& limits = item_.limits;
  const bool only_colors = result.changed + result.only_in_a + result.only_in_b == 0;
  // If only colours or the grids differ, the failure itself names the limits.
  const bool has_advice = only_colors || verdict.resampled != Verdict::Resampled::kNeither;
  if (!limits.tolerance_m && !limits.max_over && !limits.max_unmatched && !has_advice)
    report_.advice.emplace_back(
        "To allow small changes, set `tolerance`, `max-over` and `max-unmatched` under `limits`.");

  std::optional<ComparisonPictures> pictures;
  addPicture("reference",
             [&] { return pictures.emplace(verdict, kPagePictureWidth, call_.memory).ofA(); });
  if (!pictures) return false;
  addPicture("result", [&] { return pictures->ofB(); });
  addPicture("difference: " + differenceLegend(verdict), [&] { return pictures->ofDifference(); });
  return false;
}

void Reference::drawResult(Map& map) {
  addPicture("result", [&] { return pictureOf(fieldOf(map), kPagePictureWidth, call_.memory); });
}

/// A picture that cannot be made does not hide the verdict.
void Reference::addPicture(const std::string& caption,
                           const std::function<std::optional<Image>()>& draw) {
  if (!draws_pictures_) return;
  try {
    if (const std::optional<Image> picture = draw())
      report_.pictures.push_back({caption, encodeJpeg(*picture)});
  } catch (const Error& error) {
    report_.comparison.line("no picture", error.message().text(call_.wording));
  }
}

void Reference::requireRenewable() const {
  if (item_.digest) return;
  if (isGridPath(item_.reference)) {
    throw InputError(concat(item_.reference,
                            ": a grid comes from another tool, so it is not replaced. Name a "
                            ".tsdf or .digest file."));
  }
  if (!item_.isByDigest() && !isVolume()) {
    throw InputError(concat(item_.reference,
                            ": this is no kind of reference. Name a .tsdf or .digest file, or "
                            "write a digest's 32 digits."));
  }
  if (exists()) checkOutput(isVolume() ? volumeOutput(item_.reference) : Output(item_.reference));
  if (isVolume() && std::filesystem::exists(item_.figuresFile()))
    checkOutput(Output(item_.figuresFile()));
}

void Reference::accept(Map& map, const KeptFigures& figures, const Path& suite) {
  Digests found = digestsOf(map);
  found.figures = figures;
  const auto conclude = [&](bool has_written, const std::string& finding) {
    report_.was_accepted = has_written;
    report_.findings.push_back(finding);
  };
  if (item_.digest) {
    if (item_.digest == found.distances) return conclude(false, "equal");
    replaceDigest(suite, item_, found.distances);
    return conclude(true, concat("renewed its digest in ", suite));
  }

  const bool existed = exists();
  bool is_equal = false;
  bool has_figures = false;
  try {
    const Digests old = stored();
    is_equal = old.distances == found.distances && old.colors == found.colors;
    if (old.provenance && found.provenance)
      report_.causes =
          causesOfDifference(*old.provenance, *found.provenance, !is_equal, sideNames());
    is_equal &= report_.causes.empty();
    const Digests kept = isVolume() ? readDigestFile(item_.figuresFile()) : old;
    has_figures = kept.distances == found.distances && kept.figures == figures;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
    // Accepting is the cure for a file that is missing or damaged.
  }
  if (is_equal && has_figures) return conclude(false, "equal");

  if (item_.reference.has_parent_path())
    std::filesystem::create_directories(item_.reference.parent_path());
  if (isVolume()) {
    if (!is_equal) map.save(item_.reference);
    writeFile(item_.figuresFile(),
              digestFileText({.distances = found.distances, .figures = figures}));
  } else {
    writeFile(item_.reference, digestFileText(found));
  }
  conclude(true, concat(is_equal  ? "equal; kept the figures with "
                        : existed ? "renewed "
                                  : "made ",
                        item_.reference));
}

}  // namespace tsdf
