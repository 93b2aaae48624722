package dev.evalpipe.clients.model.file;

import java.text.Normalizer;

/** Task ids in reply files, which must match a data set's however each spells its accents. */
final class TaskIds {
  private TaskIds() {}

  static String normal(String id) {
    return Normalizer.normalize(id.strip(), Normalizer.Form.NFC);
  }
}
