package dev.evalpipe.clients.model.http;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ReadBufferTest {
  @Test
  void anArrayIsLentAgainOnlyOnceItsBorrowerHasGivenItBack() {
    byte[] kept = ReadBuffer.borrow(10);
    byte[] second = ReadBuffer.borrow(10);
    assertThat(second).isNotSameAs(kept);

    ReadBuffer.giveBack(kept);
    byte[] third = ReadBuffer.borrow(10);
    assertThat(third).isNotSameAs(second);

    ReadBuffer.giveBack(third);
    assertThat(ReadBuffer.borrow(5)).isSameAs(third);
    ReadBuffer.giveBack(third);
    assertThat(ReadBuffer.borrow(11)).hasSize(11);
  }
}
