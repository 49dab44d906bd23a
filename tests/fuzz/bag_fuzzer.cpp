#include "fuzz.h"
#include "io/recordings/recording.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  // SQLite, LZ4 and bzip2 are in a module, and have fuzzers of their own.
  try {
    const Recording recording("input", {asFile(input)});
    TfTree tf;
    for (const auto& [name, topic] : recording.topics) tf.add(topic.transforms);
    (void)tf.outline();
    for (const auto& [name, topic] : recording.topics) {
      PoseChain chain(1);
      if (chain.prepend(tf, tf.lineOf(topic.frameName()).back(), topic.frameName()))
        (void)chain.sampled();
      (void)tf.framesBelow(topic.frameName());
      Image image;
      Cloud cloud;
      if (topic.frames.empty()) continue;
      const Path frame = recording.pathOf(topic, 0);
      if (!topic.isImage()) mayRefuse([&] { recording.read(frame, cloud); });
      for (const ImageRole role : {ImageRole::kDepth, ImageRole::kColor}) {
        if (topic.isImage()) mayRefuse([&] { recording.read(frame, role, image); });
      }
    }
  } catch (const Error&) {
    return;
  }
}

}  // namespace tsdf
