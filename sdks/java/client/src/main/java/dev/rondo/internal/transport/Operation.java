package dev.rondo.internal.transport;

import com.google.protobuf.Empty;
import com.google.protobuf.Parser;
import dev.rondo.internal.wire.JoinReply;
import dev.rondo.internal.wire.JournalPage;
import dev.rondo.internal.wire.SignalReply;
import dev.rondo.internal.wire.StepPage;
import dev.rondo.internal.wire.SubmitReply;
import dev.rondo.internal.wire.TaskStatus;
import dev.rondo.internal.wire.WorkerStatusReply;

/** An operation of the SDK protocol, whose reply has the type {@code R}. */
public record Operation<R>(String name, Parser<R> replyParser) {
    public static final Operation<SubmitReply> SUBMIT = new Operation<>("submit", SubmitReply.parser());
    public static final Operation<TaskStatus> GET = new Operation<>("get", TaskStatus.parser());
    public static final Operation<TaskStatus> CANCEL = new Operation<>("cancel", TaskStatus.parser());
    public static final Operation<TaskStatus> RETRY = new Operation<>("retry", TaskStatus.parser());
    public static final Operation<SignalReply> SIGNAL = new Operation<>("signal", SignalReply.parser());
    public static final Operation<JoinReply> JOIN = new Operation<>("join", JoinReply.parser());
    public static final Operation<WorkerStatusReply> REPORT = new Operation<>("report", WorkerStatusReply.parser());
    public static final Operation<Empty> PING = new Operation<>("ping", Empty.parser());
    public static final Operation<StepPage> STEPS = new Operation<>("steps", StepPage.parser());
    public static final Operation<JournalPage> JOURNAL = new Operation<>("journal", JournalPage.parser());
}
