#include "options/frame_slice.h"

#include <algorithm>
#include <charconv>

#include "base/message.h"
#include "formats/text/text_file.h"

namespace tsdf {

FrameSlice FrameSlice::parse(const std::string& text) {
  const Message message("{frames}: ", quotedText(text),
                        " is not START:STOP:STEP with whole numbers and a step that "
                        "is not 0. For instance 0:100, ::5 or -50:.");
  std::vector<std::optional<int64_t>> parts;
  for (size_t from = 0; from <= text.size();) {
    const size_t to = std::min(text.find(':', from), text.size());
    const std::string_view digits = trimmed(std::string_view(text).substr(from, to - from));
    int32_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (!digits.empty() && (error != std::errc() || end != digits.data() + digits.size())) {
      throw InputError(message);
    }
    parts.push_back(digits.empty() ? std::nullopt : std::optional<int64_t>(number));
    from = to + 1;
  }
  if (const auto only = parts[0]; parts.size() == 1 && only) {
    return {only, *only == -1 ? std::nullopt : std::optional(*only + 1), 1};
  }
  if (parts.size() < 2 || parts.size() > 3 || (parts.size() == 3 && parts[2] == 0))
    throw InputError(message);
  return {parts[0], parts[1], parts.size() == 3 ? parts[2].value_or(1) : 1};
}

std::vector<size_t> FrameSlice::indices(size_t count) const {
  const auto size = static_cast<int64_t>(count);
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = size + lowest;
  const auto place = [&](int64_t index) {
    return std::clamp(index < 0 ? index + size : index, lowest, highest);
  };
  int64_t at = step > 0 ? lowest : highest;
  int64_t end = step > 0 ? highest : lowest;
  if (start) at = place(*start);
  if (stop) end = place(*stop);
  std::vector<size_t> chosen;
  for (; step > 0 ? at < end : at > end; at += step) chosen.push_back(at);
  return chosen;
}

TimeRange TimeRange::parse(const std::string& text) {
  const size_t colon = text.find(':');
  const auto bound = [&](std::string_view part) {
    const std::optional<double> seconds = parseNumber(trimmed(part));
    if (colon != std::string::npos && (trimmed(part).empty() || seconds >= 0)) return seconds;
    throw InputError(Message("{time-range} is ", quotedText(text),
                             ". Give START:STOP in seconds, such as 10:25.5 or 10:."));
  };
  return {bound(std::string_view(text).substr(0, colon)),
          bound(std::string_view(text).substr(colon + 1))};
}

bool TimeRange::holds(double time_s, double dataset_start_s) const {
  // Rounding must not decide about a frame that lies on a bound.
  constexpr double kSlackS = 1e-6;
  const auto is_before = [&](double bound_s) {
    return time_s + kSlackS < bound_s + (bound_s > 1e8 ? 0 : dataset_start_s);
  };
  return (!start_s || !is_before(*start_s)) && (!stop_s || is_before(*stop_s));
}

}  // namespace tsdf
