#include "pipeline/suites/digest_file.h"

#include "base/message.h"

namespace tsdf {

std::string digestFileText(const Digests& digests) {
  const auto line = [](const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::string text = concat("{\n\"digest\": ", line(digests.distances.text()));
  if (digests.colors) text += concat(",\n\"color_digest\": ", line(digests.colors->text()));
  if (!digests.figures.empty()) {
    std::vector<std::string> figures;
    for (const auto& [name, value] : digests.figures)
      figures.push_back(concat(line(name), ": ", exactText(value)));
    text += concat(",\n\"figures\": {\n", join(figures, ",\n"), "\n}");
  }
  if (digests.provenance) {
    std::vector<std::string> frames;
    for (const Json& frame : jsonOf(digests.provenance->ledger)) frames.push_back(line(frame));
    text += concat(",\n\"version\": ", line(digests.provenance->version),
                   ",\n\"settings\": ", line(digests.provenance->settings), ",\n\"frames\": [\n",
                   join(frames, ",\n"), "\n]");
  }
  return text + "\n}\n";
}

Digests readDigestFile(const Path& path) {
  Digests digests;
  readJson(path, [&](const Json& json) {
    const auto digest_at = [&](const char* key) {
      const std::optional<Hash> hash = Hash::parse(json.at(key).get<std::string>());
      if (hash) return *hash;
      throw InputError(concat(path, ": its ", key,
                              " is not 32 hexadecimal digits. Restore the file, or make it anew."));
    };
    digests.distances = digest_at("digest");
    if (findKey(json, "color_digest") != nullptr) digests.colors = digest_at("color_digest");
    if (const Json* figures = findKey(json, "figures"))
      digests.figures = figures->get<KeptFigures>();
    // The JSON of a run is such a file too, though its `frames` is only a count.
    if (findKey(json, "settings") == nullptr) return;
    digests.provenance = {
        json.at("settings").get<std::map<std::string, std::string>>(),
        withErrorsStarting(concat(path, ": "), [&] { return ledgerOf(json.at("frames")); }),
        json.at("version").get<std::string>()};
    // A file that names no rule is from before any was revised.
    std::map<std::string, std::string>& settings = digests.provenance->settings;
    if (!settings.contains("depth-rule") && !settings.contains("cloud-rule"))
      settings["depth-rule"] = settings["cloud-rule"] = "1";
  });
  return digests;
}

}  // namespace tsdf
