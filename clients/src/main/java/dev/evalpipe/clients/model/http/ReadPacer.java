package dev.evalpipe.clients.model.http;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.LastHttpContent;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Reads a slow stream a few times a second, and lets its tokens gather in the socket meanwhile. A
 * read for each token would cost ten times as much CPU as all else that is done with the reply.
 *
 * <p>A pause is a small part of the time that the stream has taken, so the reply's end is hardly
 * delayed. It is also too short for the socket's buffer to fill, so the server never waits.
 */
final class ReadPacer extends ChannelInboundHandlerAdapter {
  private static final long PART_OF_TIME_TAKEN = 64;
  private static final long LONGEST_PAUSE_NANOS = 1 << 27;

  /** A shorter pause gathers too little to pay for its timer. */
  private static final long SHORTEST_PAUSE_NANOS = 1 << 22;

  private static final long MOST_GATHERED_BYTES = 32 << 10;

  /** A reply that is sent at once, however late, arrives in fewer pieces than this. */
  private static final int PIECES_OF_A_STREAM = 32;

  private long beganNanos;
  private long pieces;
  private long bytes;

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    if (message instanceof LastHttpContent) {
      pieces = 0;
      bytes = 0;
    } else if (message instanceof HttpContent piece) {
      if (pieces++ == 0) {
        beganNanos = now(context);
      }
      bytes += piece.content().readableBytes();
    }
    context.fireChannelRead(message);
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    context.fireChannelReadComplete();
    if (pieces < PIECES_OF_A_STREAM || !context.channel().config().isAutoRead()) {
      return;
    }
    long now = now(context);
    long allowed = (now - beganNanos) / Math.max(PART_OF_TIME_TAKEN, bytes / MOST_GATHERED_BYTES);
    if (allowed >= SHORTEST_PAUSE_NANOS) {
      // Pauses end at multiples of a power of two, so that one wake-up serves many streams.
      long period = Math.min(Long.highestOneBit(allowed), LONGEST_PAUSE_NANOS);
      context.channel().config().setAutoRead(false);
      Future<?> _ =
          context
              .executor()
              .schedule(
                  () -> context.channel().config().setAutoRead(true),
                  period - Math.floorMod(now, period),
                  TimeUnit.NANOSECONDS);
    }
  }

  private static long now(ChannelHandlerContext context) {
    return context.executor().ticker().nanoTime();
  }
}
